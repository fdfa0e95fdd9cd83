package tool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/secret"
	"contenox/internal/text"
)

// gitKept is how many bytes of one git result are held for read_more.
const gitKept = 4 << 20

// gitCall is what a git tool works with when it runs.
type gitCall struct {
	env  *Env
	repo *git.Repo
	call policy.Call
	// path is resolved, and "." when none was given.
	path string
	// room is the budget, less what the engine adds to name the cut text.
	room int
}

// prepareGit prepares a call of a git tool. Arguments at their zero value count as absent.
func prepareGit(env *Env, tool, path string, args map[string]any, run func(context.Context, *gitCall) (Result, error)) (*Prepared, error) {
	g := &gitCall{env: env, repo: git.Open(env.Workspace.Root).WithIndex(env.GitIndex), call: policy.Call{Toolset: "git", Tool: tool, Args: args}, path: ".", room: gitKept}
	if env.Budget > 0 {
		g.room = max(env.Budget-200, env.Budget*3/4)
	}
	maps.DeleteFunc(args, func(_ string, v any) bool { return v == "" || v == false || v == 0.0 })
	if path != "" {
		var err error
		if g.path, err = resolve(env, path); err != nil {
			return nil, err
		}
		args["path"] = g.path
	}
	summary := tool
	for _, key := range slices.Sorted(maps.Keys(args)) {
		summary += fmt.Sprintf(" %s=%v", key, args[key])
	}
	return &Prepared{
		Call:    g.call,
		Summary: text.Line(summary, 200),
		Run:     func(ctx context.Context) (Result, error) { return run(ctx, g) },
	}, nil
}

// withholds reports whether the contents of a file with any of these names must be
// left out. A call that needed approval runs only once a person gave it, and
// that covers the one file that it names.
// shown is the version or the patch in question, which may hold a login that the file no longer does.
func (g *gitCall) withholds(shown string, names ...string) bool {
	holdsLogin := func() bool { return secret.HoldsLogin(shown) }
	return slices.ContainsFunc(names, func(name string) bool {
		if name == "" || name == g.path && g.env.Envelope.Decide(g.call).Action == policy.Approve {
			return false
		}
		return g.env.Workspace.Conceals(name) || g.env.Envelope.WithholdsText(g.call.Toolset, g.call.Tool, name, holdsLogin)
	})
}

// isCopy reports whether one of these versions of a file has the contents of a withheld one.
func (g *gitCall) isCopy(name string, blobs ...string) bool {
	if name == g.path && g.env.Envelope.Decide(g.call).Action == policy.Approve {
		return false
	}
	return slices.ContainsFunc(blobs, func(id string) bool { return g.withholds("", g.env.Inventory.CopiedFrom(name, id)) })
}

func (g *gitCall) withheld() Result {
	return Result{Text: change.Quote(g.path) + " is withheld by the envelope; its contents are left out.\n"}
}

// page gives as many whole lines of all as fit, and the rest to read_more.
func (g *gitCall) page(all string) Result {
	if len(all) <= g.room {
		return Result{Text: all}
	}
	shown := wholeLines(all, g.room-80)
	rest := all[len(shown):]
	return Result{Text: shown + "Left out: " + text.Count(strings.Count(rest, "\n"), "more line") + "; read_more has them.\n", More: rest}
}

// wholeLines returns the lines at the start of s that fit in n bytes.
func wholeLines(s string, n int) string {
	s = s[:max(0, min(n, len(s)))]
	return s[:strings.LastIndexByte(s, '\n')+1]
}
