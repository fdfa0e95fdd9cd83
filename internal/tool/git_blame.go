package tool

import (
	"context"
	"fmt"
	"strings"
	"time"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

type gitBlameArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
}

var gitBlameTool = Define(toolset.GitBlame, "The commit that last changed each line.", prepareGitBlame)

func prepareGitBlame(_ context.Context, env *Env, a gitBlameArgs) (*Prepared, error) {
	if a.Path == "" || a.StartLine < 0 || a.EndLine < 0 || a.EndLine > 0 && a.EndLine < a.StartLine {
		return nil, &BadArguments{"give a file's path, and lines with 1 <= start_line <= end_line"}
	}
	args := map[string]any{"start_line": float64(a.StartLine), "end_line": float64(a.EndLine)}
	return prepareGit(env, toolset.GitBlame, a.Path, args, a.run)
}

func (a gitBlameArgs) run(ctx context.Context, g *gitCall) (Result, error) {
	if g.withholds("", g.path) {
		return g.withheld(), nil
	}
	var out strings.Builder
	var last *git.Origin
	hidden := false
	err := g.repo.Blame(ctx, g.path, a.StartLine, a.EndLine, func(number int, line string, from *git.Origin) bool {
		if out.Len() > gitKept {
			fmt.Fprintf(&out, "The rest is left out; ask again with start_line %d.\n", number)
			return false
		}
		if from != last {
			last, hidden = from, g.withholds("", from.Path)
			if strings.Trim(from.ID, "0") == "" {
				out.WriteString("Not committed\n")
			} else {
				fmt.Fprintf(&out, "%.10s %s %s: %s\n", from.ID, from.Time.Format(time.DateOnly), text.Line(from.Author, 60), text.Line(from.Subject, 100))
			}
		}
		if hidden {
			line = "[left out: written in " + change.Quote(from.Path) + ", which is withheld]"
		}
		fmt.Fprintf(&out, "%d\t%s\n", number, line)
		return true
	})
	if strings.Contains(out.String(), "\x00") {
		return Result{}, git.ErrBinary
	}
	return g.page(out.String()), err
}
