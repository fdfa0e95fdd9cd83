package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
)

// Commit is one entry of the history.
type Commit struct {
	ID, Short string
	Parents   []string
	Author    string
	Time      time.Time
	// Tags reads "tag: v1, tag: v2".
	Tags          string
	Subject, Body string
	// Trailers is the message's last paragraph as git parses it, one "Key: value" a line.
	Trailers string
}

// History selects commits, newest first.
type History struct {
	// Revisions are ids, "^A", "A..B" or "A...B" of ids, or HEAD.
	Revisions []string
	// Path keeps the commits that touch it. "." is the Repo's folder; empty keeps all.
	Path string
	// Containing keeps the commits whose message holds every one of these texts.
	Containing []string
	NoMerges   bool
	// Limit is the most to give, after leaving out Skip; 0 is no limit.
	Skip, Limit int
}

func (r *Repo) historyArgs(h History, args ...string) []string {
	args = append(args, "--fixed-strings", "--all-match", "--ignore-missing")
	if h.NoMerges {
		args = append(args, "--no-merges")
	}
	for _, s := range h.Containing {
		args = append(args, "--grep="+s)
	}
	args = append(append(append(args, "--end-of-options"), h.Revisions...), "--")
	if name := r.full(h.Path); h.Path != "" && name != "." {
		args = append(args, name)
	}
	return args
}

// Count returns how many commits h selects, whatever its Skip and Limit.
func (r *Repo) Count(ctx context.Context, h History) (int, error) {
	out, err := r.ask(ctx, r.historyArgs(h, "rev-list", "--count")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// ReadCommit gives the commit that a revision leads to.
func (r *Repo) ReadCommit(ctx context.Context, revision string) (commit Commit, err error) {
	err = r.Log(ctx, History{Revisions: []string{revision}, Limit: 1}, func(c Commit) bool {
		commit = c
		return true
	})
	return commit, err
}

// Log calls each for the commits of h, one at a time, until it returns false.
func (r *Repo) Log(ctx context.Context, h History, each func(Commit) bool) error {
	args := []string{"log", "-z", "--no-notes", "--decorate=short", "--decorate-refs=refs/tags/", "--skip=" + strconv.Itoa(h.Skip),
		"--format=%H%x00%h%x00%P%x00%an%x00%aI%x00%D%x00%s%x00%b%x00%(trailers:only,unfold)"}
	if h.Limit > 0 {
		args = append(args, "--max-count="+strconv.Itoa(h.Limit))
	}
	return r.stream(ctx, call{args: r.historyArgs(h, args...)}, func(out *bufio.Reader) error {
		for {
			var f [9]string
			for i := range f {
				field, err := out.ReadString(0)
				if i == 0 && errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				f[i] = field[:len(field)-1]
			}
			when, _ := time.Parse(time.RFC3339, f[4]) // a broken date is no reason to hide a commit
			if !each(Commit{f[0], f[1], strings.Fields(f[2]), f[3], when, f[5], f[6], strings.TrimSpace(f[7]), f[8]}) {
				return nil
			}
		}
	})
}

// Range is a resolved "A..B", "A...B" or "B".
type Range struct{ From, Dots, To string }

func (g Range) String() string { return g.From + g.Dots + g.To }

// ResolveRange resolves both ends of a range. An end that is left out is HEAD.
func (r *Repo) ResolveRange(ctx context.Context, spec string) (g Range, err error) {
	end := func(ref string) string {
		if ref = strings.TrimSpace(ref); ref == "" {
			ref = "HEAD"
		}
		id, failed := r.Resolve(ctx, ref)
		if err == nil {
			err = failed
		}
		return id
	}
	for _, dots := range []string{"...", ".."} {
		if a, b, ok := strings.Cut(spec, dots); ok {
			g = Range{end(a), dots, end(b)}
			return g, err
		}
	}
	g.To = end(spec)
	return g, err
}
