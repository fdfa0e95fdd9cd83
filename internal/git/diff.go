package git

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Comparison says what a diff is between. From and To are commit ids.
type Comparison struct {
	// From is the old side; empty means the index.
	From string
	// To is the new side; empty means the working tree, or with Staged the index.
	To     string
	Staged bool
	// Path narrows the diff to a file or a folder.
	Path string
}

// FileDiff is one file of a diff.
type FileDiff struct {
	Path string
	// OldPath is set for a renamed file.
	OldPath string
	// Blobs has the ids of its contents before and after, unless those are the same.
	Blobs []string
	// Status is A, D, M, R, or U for a file with conflicts.
	Status         byte
	Added, Removed int
	Binary         bool
	// LongLines counts the lines past MaxLine, of which Patch has only the start.
	LongLines int
	// Patch is the unified diff. Partial says that it stops at MaxPatch.
	Patch   string
	Partial bool
}

// The bounds on what is held of one file's diff, in bytes.
const (
	MaxLine  = 4000
	MaxPatch = 1 << 20
)

// EmptyTree returns the id that stands for "nothing" on one side of a Comparison.
func (r *Repo) EmptyTree(ctx context.Context) (string, error) {
	return r.ask(ctx, "hash-object", "-t", "tree", "--stdin")
}

// diffArgs uses the plumbing commands, which ignore the user's diff settings
// and never write the index.
func (r *Repo) diffArgs(c Comparison, paths []string, format ...string) []string {
	var args []string
	switch {
	case c.From == "":
		args = []string{"diff-files", "--ours"}
	case c.To != "":
		args = []string{"diff-tree", "-r", c.From, c.To}
	case c.Staged:
		args = []string{"diff-index", "--cached", "--ita-invisible-in-index", c.From}
	default:
		args = []string{"diff-index", c.From}
	}
	if at, _ := r.place(); at.prefix != "" {
		args = append(args, "--relative="+at.prefix)
	}
	args = append(append(args, format...), "-M", "-l400", "--full-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short", "--")
	for _, name := range paths {
		args = append(args, r.full(name))
	}
	return args
}

// Diff calls each for every file that differs, holding one at a time.
func (r *Repo) Diff(ctx context.Context, c Comparison, each func(*FileDiff)) error {
	var binary []*FileDiff
	err := r.patches(ctx, r.diffArgs(c, []string{c.Path}, "--patch"), func(d *FileDiff) {
		if d.Binary {
			binary = append(binary, d)
		} else {
			each(d)
		}
	})
	if err != nil || binary == nil {
		return err
	}
	return r.diffBinary(ctx, c, binary, each)
}

// diffBinary lets the content decide of a file that .gitattributes calls binary,
// since a change could hide a file from its own review that way.
func (r *Repo) diffBinary(ctx context.Context, c Comparison, binary []*FileDiff, each func(*FileDiff)) error {
	var names strings.Builder
	for _, d := range binary {
		names.WriteString(r.full(d.Path) + "\x00")
	}
	var attributes strings.Builder
	if err := r.run(ctx, call{args: []string{"check-attr", "-z", "--stdin", "diff"}, stdin: strings.NewReader(names.String()), stdout: &attributes}); err != nil {
		return err
	}
	doubted := map[string]*FileDiff{}
	var paths []string
	for i, record := range slices.Collect(slices.Chunk(fields(attributes.String()), 3)) {
		if d := binary[i]; record[2] == "unspecified" || r.holdsNUL(d.Path) {
			each(d)
		} else {
			doubted[d.Path], paths = d, append(paths, d.Path)
		}
	}
	if paths == nil {
		return nil
	}
	scope := paths
	if len(paths) > fitCommandLine {
		scope = []string{c.Path}
	}
	err := r.patches(ctx, r.diffArgs(c, scope, "--patch", "--text"), func(asText *FileDiff) {
		if d := doubted[asText.Path]; d != nil && !strings.Contains(asText.Patch, "\x00") {
			asText.OldPath, asText.Status = d.OldPath, d.Status
			delete(doubted, d.Path)
			each(asText)
		}
	})
	for _, name := range paths {
		if d := doubted[name]; d != nil && err == nil {
			each(d)
		}
	}
	return err
}

func (r *Repo) patches(ctx context.Context, args []string, each func(*FileDiff)) error {
	return r.stream(ctx, call{args: args}, func(out *bufio.Reader) error { return parsePatch(out, each) })
}

// holdsNUL applies IsBinary to the working tree's copy.
// It saves a process for each of a change's many images.
func (r *Repo) holdsNUL(name string) bool {
	at, _ := r.place()
	file, err := os.OpenFile(filepath.Join(at.top, r.full(name)), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, SniffBytes))
	return IsBinary(head)
}

// Renames maps the new name of each renamed file to its old one.
func (r *Repo) Renames(ctx context.Context, c Comparison) (map[string]string, error) {
	out, err := r.ask(ctx, r.diffArgs(c, []string{c.Path}, "-z", "--name-status", "--diff-filter=R")...)
	if err != nil {
		return nil, err
	}
	renames := map[string]string{}
	for record := range slices.Chunk(fields(out), 3) {
		renames[record[2]] = record[1]
	}
	return renames, nil
}
