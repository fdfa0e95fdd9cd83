package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
)

// Files lists, sorted, the files under dir that exist and are either tracked or
// not ignored. A submodule or nested repository is one entry: its folder.
func (r *Repo) Files(ctx context.Context, dir string) ([]string, error) {
	out, err := r.ask(ctx, "ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard", "--", r.listing(dir))
	if err != nil {
		return nil, err
	}
	var files []string
	absent := map[string]bool{}
	for _, field := range fields(out) {
		if name, ok := r.local(strings.TrimSuffix(field[2:], "/")); ok && field[0] == 'R' {
			absent[name] = true
		} else if ok {
			files = append(files, name)
		}
	}
	files = slices.DeleteFunc(files, func(name string) bool { return absent[name] })
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Tracked tells which of the paths are files in the index.
func (r *Repo) Tracked(ctx context.Context, paths []string) (map[string]bool, error) {
	ids, err := r.Indexed(ctx, paths)
	tracked := map[string]bool{}
	for name := range ids {
		tracked[name] = true
	}
	return tracked, err
}

// Indexed gives the id that the index has for each of the paths that is a file in it.
func (r *Repo) Indexed(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 || len(paths) <= fewPaths && !r.mayIndex(paths) {
		return nil, nil
	}
	// Git tries every pathspec on every entry, so many cost more than listing all.
	scope := paths
	if len(paths) > fewPaths {
		scope = []string{"."}
	}
	args := []string{"ls-files", "-z", "--stage", "--"}
	for _, name := range scope {
		args = append(args, r.full(name))
	}
	out, err := r.ask(ctx, args...)
	listed := fields(out) // the index is sorted
	byName := func(record, name string) int {
		return strings.Compare(record[strings.IndexByte(record, '\t')+1:], name)
	}
	ids := map[string]string{}
	for _, name := range paths {
		if at, ok := slices.BinarySearchFunc(listed, r.full(name), byName); ok {
			ids[name] = strings.Fields(listed[at])[1]
		}
	}
	return ids, err
}

const fewPaths = 32

// mayIndex spares a process where the index plainly lacks all the paths. Up to
// version 3, and unless it is split, an index spells out each path and a NUL.
func (r *Repo) mayIndex(paths []string) bool {
	at, err := r.place()
	if err != nil || r.index != "" {
		return true
	}
	index, err := os.ReadFile(at.gitDir + "/index")
	const isSplit, isSparse = "link\x00", "sdir\x00"
	mentions := func(text string) bool { return bytes.Contains(index, []byte(text)) }
	return err != nil || len(index) < 8 || index[7] > 3 || mentions(isSplit) || mentions(isSparse) ||
		slices.ContainsFunc(paths, func(name string) bool { return mentions(r.full(name) + "\x00") })
}

// EachIndexed gives the id of every file in the index, with its path from the top.
func (r *Repo) EachIndexed(ctx context.Context, each func(id, full string)) error {
	out, err := r.ask(ctx, "ls-files", "-z", "--stage")
	for _, record := range fields(out) {
		entry, full, _ := strings.Cut(record, "\t")
		each(strings.Fields(entry)[1], full)
	}
	return err
}

// maxTreeFS bounds what TreeFS holds in memory.
const maxTreeFS = 64 << 20

// TreeFS returns the folder dir as it is in ref. A folder that ref lacks is empty.
func (r *Repo) TreeFS(ctx context.Context, ref, dir string) (fs.FS, error) {
	commit, err := r.Resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	root := path.Clean(dir)
	entries, err := r.Entries(ctx, commit, dir)
	if err != nil {
		return nil, err
	}
	tree := fstest.MapFS{}
	var files []*fstest.MapFile
	var ids strings.Builder
	for name, entry := range entries {
		if name, inside := strings.CutPrefix(name, root+"/"); entry.Mode != submoduleMode && (inside || root == ".") {
			tree[name] = &fstest.MapFile{Mode: 0o444}
			if entry.Mode == linkMode {
				tree[name].Mode |= fs.ModeSymlink
			}
			files = append(files, tree[name])
			ids.WriteString(entry.ID + "\n")
		}
	}
	if len(files) == 0 {
		return tree, nil
	}
	return tree, r.stream(ctx, call{args: []string{"cat-file", "--batch"}, stdin: strings.NewReader(ids.String())}, func(out *bufio.Reader) error {
		room := maxTreeFS
		for _, file := range files {
			file.Data, err = readObject(out, room)
			if errors.Is(err, ErrTooLarge) {
				return fmt.Errorf("reading %s in %s: it holds more than %d MiB; move the large files out of it", dir, ref, maxTreeFS>>20)
			} else if err != nil {
				return fmt.Errorf("reading %s in %s: %w", dir, ref, err)
			}
			room -= len(file.Data)
		}
		return nil
	})
}

var errNoObject = errors.New("git has no such object")

// readObject reads one answer of cat-file --batch. It passes over one that is ErrTooLarge.
func readObject(out *bufio.Reader, limit int) ([]byte, error) {
	header, err := out.ReadString('\n')
	if err != nil {
		return nil, err
	}
	header = strings.TrimSpace(header)
	size, err := strconv.Atoi(header[strings.LastIndexByte(header, ' ')+1:])
	if err != nil {
		return nil, fmt.Errorf("%w (%s); run `git fsck`", errNoObject, header)
	}
	if size > limit {
		_, err = out.Discard(size + 1)
		return nil, cmp.Or(err, ErrTooLarge)
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(out, data)
	return data[:size], err
}

// Covered reports whether a clean, relative name is in paths, or lies in a
// folder that is. The folder "." covers every name.
func Covered(name string, paths map[string]bool) bool {
	for name != "." && !paths[name] {
		name = path.Dir(name)
	}
	return paths[name]
}
