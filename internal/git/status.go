package git

import (
	"context"
	"strings"
)

// Change is one line of `git status --short`.
type Change struct {
	// Code is the state in the index, then in the working tree: "M ", " D", "??".
	Code          string
	Path, OldPath string
}

// Status returns the branch, with its upstream and distance, and what is not
// committed. An untracked folder is one change.
func (r *Repo) Status(ctx context.Context) (branch string, changes []Change, err error) {
	out, err := r.ask(ctx, "status", "--porcelain=v1", "-z", "--branch", "--untracked-files=normal",
		"--ignore-submodules=dirty", "--", r.full("."))
	if err != nil {
		return "", nil, err
	}
	records := fields(out)
	for i := 1; i < len(records); i++ {
		change := Change{Code: records[i][:2], Path: "./"}
		if name, ok := r.local(records[i][3:]); ok && name != "" {
			change.Path = name
		}
		if strings.ContainsAny(change.Code, "RC") {
			i++
			change.OldPath, _ = r.local(records[i])
		}
		changes = append(changes, change)
	}
	return strings.TrimPrefix(records[0], "## "), changes, nil
}
