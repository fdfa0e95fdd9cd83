package tool

import (
	"context"
	"fmt"
	"strings"

	"contenox/internal/change"
	"contenox/internal/toolset"
)

var gitStatusTool = Define(toolset.GitStatus, "Branch and uncommitted files.", prepareGitStatus)

func prepareGitStatus(_ context.Context, env *Env, _ struct{}) (*Prepared, error) {
	return prepareGit(env, toolset.GitStatus, "", map[string]any{}, gitStatus)
}

func gitStatus(ctx context.Context, g *gitCall) (Result, error) {
	branch, changes, err := g.repo.Status(ctx)
	if err != nil {
		return Result{}, err
	}
	if len(changes) == 0 {
		return Result{Text: "Branch: " + branch + "\nNothing is staged, changed or untracked.\n"}, nil
	}
	groups := map[string][]string{}
	for _, c := range changes {
		name := change.Quote(c.Path)
		if c.OldPath != "" {
			name = change.Quote(c.OldPath) + " -> " + name
		}
		switch code := c.Code; {
		case code == "??":
			groups["Untracked"] = append(groups["Untracked"], name)
		case strings.Contains(code, "U") || code == "AA" || code == "DD":
			groups["In conflict"] = append(groups["In conflict"], name)
		default:
			for i, group := range []string{"Staged", "Unstaged"} {
				if code[i] != ' ' {
					groups[group] = append(groups[group], code[i:i+1]+" "+name)
				}
			}
		}
	}
	var counts []string
	var lists strings.Builder
	for _, group := range []string{"In conflict", "Staged", "Unstaged", "Untracked"} {
		if names := groups[group]; len(names) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", len(names), strings.ToLower(group)))
			fmt.Fprintf(&lists, "%s:\n%s\n", group, strings.Join(names, "\n"))
		}
	}
	return g.page("Branch: " + branch + "\n" + strings.Join(counts, ", ") + "\n" + lists.String()), nil
}
