package tool

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"contenox/internal/change"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

type findArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

var findFilesTool = Define(toolset.FindFiles,
	"Find unignored files by glob: *.go (any depth), src/**/*.ts.", prepareFind)

func prepareFind(_ context.Context, env *Env, args findArgs) (*Prepared, error) {
	rel, err := readable(env, args.Path)
	if err != nil {
		return nil, err
	}
	wanted, err := globUnder(env, rel, args.Pattern)
	if err != nil {
		return nil, err
	}
	call := fileCall(toolset.FindFiles, rel)
	call.Args["pattern"] = args.Pattern
	run := func(ctx context.Context) (Result, error) {
		tree, err := walkTree(ctx, env, rel)
		if err != nil {
			return Result{}, err
		}
		var out strings.Builder
		unlisted := 0
		for _, file := range tree.files {
			switch {
			case !wanted(file.rel):
			case out.Len() < maxFound:
				out.WriteString(change.Quote(file.rel) + "\n")
			default:
				unlisted++
			}
		}
		if unlisted > 0 {
			fmt.Fprintf(&out, "[%s not listed; narrow the pattern or the path]\n", text.Count(unlisted, "more file"))
		}
		return Result{Text: cmp.Or(out.String(), "No files match.\n") + tree.omissions(out.Len() == 0)}, nil
	}
	return &Prepared{Call: call, Summary: searchSummary(toolset.FindFiles, args.Pattern, rel), Run: run}, nil
}

func searchSummary(tool, pattern, rel string) string {
	summary := tool + " " + text.Line(pattern, 80)
	if rel != "." {
		summary += " in " + rel
	}
	return summary
}
