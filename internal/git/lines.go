package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"contenox/internal/change"
)

// readCapped returns the next line without its line feed, or as much of it as
// the reader's buffer holds, and its whole length. It reuses buffer.
func readCapped(out *bufio.Reader, buffer []byte) (line []byte, length int, err error) {
	part, err := out.ReadSlice('\n')
	line, length = append(buffer[:0], bytes.TrimSuffix(part, []byte("\n"))...), len(part)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = out.ReadSlice('\n')
		length += len(part)
	}
	if err == nil {
		return line, length - 1, nil
	} else if length > 0 {
		return line, length, nil // the next read reports the end
	}
	return nil, 0, err
}

// Shorten gives the start of a line that is longer than MaxLine, and says so.
func Shorten(line []byte, length int) []byte {
	return append(bytes.ToValidUTF8(line[:200], nil), " … [cut: this line has "+strconv.Itoa(length)+" bytes]"...)
}

// eachLine calls each until it returns false. A line past MaxLine is shortened.
func eachLine(out *bufio.Reader, each func(line []byte, whole bool) bool) error {
	var line []byte
	for {
		var length int
		var err error
		if line, length, err = readCapped(out, line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if length > MaxLine {
			line = Shorten(line, length)
		}
		if !each(line, length <= MaxLine) {
			return nil
		}
	}
}

// ErrBinary is returned by Lines for a file that is not text.
var ErrBinary = errors.New("it is a binary file")

// SniffBytes is how much of a file IsBinary looks at.
const SniffBytes = 8000

// IsBinary is git's own test: a NUL near the start.
func IsBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), SniffBytes)], 0) >= 0 }

// Lines calls each for the lines of a file in a commit, until it returns false.
// A line past MaxLine is shortened. The error is fs.ErrNotExist if the commit
// has no file of that name.
func (r *Repo) Lines(ctx context.Context, commit, name string, each func(line []byte, whole bool) bool) error {
	out, err := r.ask(ctx, "ls-tree", "-z", commit, "--", r.full(name))
	if err != nil {
		return err
	}
	about, listed, _ := strings.Cut(out, "\t")
	words := strings.Fields(about)
	if listed != r.full(name)+"\x00" || words[1] != "blob" {
		return fs.ErrNotExist
	}
	return r.stream(ctx, call{args: []string{"cat-file", "blob", words[2]}}, func(out *bufio.Reader) error {
		if start, _ := out.Peek(SniffBytes); IsBinary(start) {
			return ErrBinary
		}
		return eachLine(out, each)
	})
}

// Origin is the commit that last changed a line. Its ID is all zeros for a
// line that is not committed.
type Origin struct {
	ID, Author, Subject string
	Time                time.Time
	// Path is the name that the file had then; empty if that is outside the Repo's folder.
	Path string
}

// Blame calls each for the lines from first to last of a file in the working
// tree, until it returns false. A last of 0 is the end of the file.
func (r *Repo) Blame(ctx context.Context, name string, first, last int, each func(number int, line string, from *Origin) bool) error {
	args := []string{"blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file"}
	if first = max(first, 1); last > 0 {
		args = append(args, "-L"+strconv.Itoa(first)+","+strconv.Itoa(last))
	} else if first > 1 {
		args = append(args, "-L"+strconv.Itoa(first)+",")
	}
	return r.stream(ctx, call{args: append(args, "--", r.full(name))}, func(out *bufio.Reader) error {
		origins, origin, number := map[string]*Origin{}, new(Origin), first-1
		return eachLine(out, func(line []byte, _ bool) bool {
			if content, ok := bytes.CutPrefix(line, []byte("\t")); ok {
				number++
				return each(number, string(content), origin)
			}
			switch key, value, _ := strings.Cut(string(line), " "); {
			case isID(key):
				if origins[key] == nil {
					origins[key] = &Origin{ID: key}
				}
				origin = origins[key]
			case key == "author":
				origin.Author = value
			case key == "author-time":
				seconds, _ := strconv.ParseInt(value, 10, 64)
				origin.Time = time.Unix(seconds, 0).UTC()
			case key == "summary":
				origin.Subject = value
			case key == "filename":
				if then, ok := r.local(change.Unquote(value)); ok {
					origin.Path = then
				}
			}
			return true
		})
	})
}
