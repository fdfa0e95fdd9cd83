package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

type gitShowArgs struct {
	Ref  string `json:"ref"`
	Path string `json:"path,omitempty"`
}

var gitShowTool = Define(toolset.GitShow, "A commit's message and diff; with path, that file as of ref.", prepareGitShow)

func prepareGitShow(_ context.Context, env *Env, a gitShowArgs) (*Prepared, error) {
	// REF:PATH is judged by its path like any other spelling. Nothing else
	// can name a file, since the ref must be a commit.
	if ref, path, ok := strings.Cut(a.Ref, ":"); ok {
		if ref == "" || a.Path != "" && a.Path != path {
			return nil, &BadArguments{"give a commit as ref and the file as path"}
		}
		a.Ref, a.Path = ref, path
	}
	return prepareGit(env, toolset.GitShow, a.Path, map[string]any{"ref": a.Ref}, a.run)
}

func (a gitShowArgs) run(ctx context.Context, g *gitCall) (Result, error) {
	id, err := g.repo.Resolve(ctx, a.Ref)
	if err != nil {
		return Result{}, err
	}
	heading := ""
	if g.path != "." {
		if result, err := g.showFile(ctx, id); !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
		heading = change.Quote(g.path) + " is not a file in this commit. What the commit did to that path follows.\n"
	}
	commit, err := g.repo.ReadCommit(ctx, id)
	if err != nil {
		return Result{}, err
	}
	heading += fmt.Sprintf("commit %s %s\n%s, %s\n\n%s\n\n", id, text.Line(commit.Tags, 100), text.Line(commit.Author, 100),
		commit.Time.Format(time.RFC3339), shortBody(strings.TrimSpace(commit.Subject+"\n\n"+commit.Body), g.room/4))
	side := diffSide{label: "Changes", Comparison: git.Comparison{To: id}}
	if len(commit.Parents) == 0 {
		if g.repo.Shallow() {
			side.label = "Every file, since this shallow clone may lack the parent (`git fetch --deepen=1` gets it)"
		}
		side.From, err = g.repo.EmptyTree(ctx)
	} else if side.From = commit.Parents[0]; len(commit.Parents) > 1 {
		side.label = "A merge, against its first parent"
	}
	if err != nil {
		return Result{}, err
	}
	return g.diff(ctx, heading, false, side)
}

func (g *gitCall) showFile(ctx context.Context, commit string) (Result, error) {
	entries, err := g.repo.Entries(ctx, commit, g.path)
	if err != nil {
		return Result{}, err
	}
	var out strings.Builder
	err = g.repo.Lines(ctx, commit, g.path, func(line []byte, _ bool) bool {
		if out.Len() > gitKept {
			fmt.Fprintf(&out, "[The file goes on past %d MiB; the rest is left out.]\n", gitKept>>20)
			return false
		}
		out.Write(line)
		out.WriteByte('\n')
		return true
	})
	if !errors.Is(err, fs.ErrNotExist) && (g.withholds(out.String(), g.path) || g.isCopy(g.path, entries[g.path].ID)) {
		return g.withheld(), nil
	}
	return g.page(cmp.Or(out.String(), "The file is empty.\n")), err
}
