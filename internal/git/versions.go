package git

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// maxCommitted bounds the size of a file that Committed returns.
const maxCommitted = 8 << 20

// Committed returns the files of Indexed as HEAD has them. It leaves out large files.
func (r *Repo) Committed(ctx context.Context, tracked map[string]string) (map[string][]byte, error) {
	if len(tracked) == 0 {
		return nil, nil
	}
	var names []string
	var requests strings.Builder
	for name := range tracked {
		if !strings.ContainsAny(name, "\r\n") {
			names = append(names, name)
			requests.WriteString("HEAD:" + r.full(name) + "\n")
		}
	}
	files := map[string][]byte{}
	batch := call{args: []string{"cat-file", "--batch"}, stdin: strings.NewReader(requests.String())}
	return files, r.stream(ctx, batch, func(out *bufio.Reader) (err error) {
		for _, name := range names {
			if files[name], err = readSmallObject(out, maxCommitted); err != nil {
				return err
			}
		}
		return nil
	})
}

// readSmallObject is readObject, but gives nil for an object that is missing or large.
func readSmallObject(out *bufio.Reader, limit int) ([]byte, error) {
	data, err := readObject(out, limit)
	if errors.Is(err, errNoObject) || errors.Is(err, ErrTooLarge) {
		return nil, nil
	}
	return data, err
}

// BlobIDs gives the ids that contents have in a repository of either hash.
func BlobIDs(contents []byte) []string {
	blob := append(fmt.Appendf(nil, "blob %d\x00", len(contents)), contents...)
	return []string{fmt.Sprintf("%x", sha1.Sum(blob)), fmt.Sprintf("%x", sha256.Sum256(blob))}
}
