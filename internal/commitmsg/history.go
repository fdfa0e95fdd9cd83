package commitmsg

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"contenox/internal/engine"
	"contenox/internal/git"
	"contenox/internal/model"
	"contenox/internal/policy"
	"contenox/internal/toolset"
)

const usualSubjects, mostSubjects = 3, 50

// takeSubjects takes git_log's list of subjects out of the context, and reads it here. Beside the
// diff, a small model takes those subjects for the change; among its instructions it does not.
func takeSubjects(ctx context.Context, m *engine.Mission) (branch string, subjects []string, err error) {
	at := slices.IndexFunc(m.Spec.Context, func(c model.Call) bool {
		return c.Name == toolset.GitLog && gjson.Get(c.Arguments, "subjects").Bool()
	})
	if at < 0 || m.Env.Envelope.Decide(policy.Call{Toolset: toolset.Git, Tool: toolset.GitLog}).Action != policy.Allow {
		return "", nil, nil
	}
	count := cmp.Or(int(gjson.Get(m.Spec.Context[at].Arguments, "n").Uint()), usualSubjects)
	m.Spec.Context = slices.Delete(m.Spec.Context, at, at+1)

	repo := git.Open(m.Env.Workspace.Root)
	// Both fail outside a repository, which the diff will explain, and the log fails before the first commit.
	branch, _ = repo.Branch(ctx)
	subjects, _ = repo.Subjects(ctx, git.History{Revisions: []string{"HEAD"}, Limit: min(count, mostSubjects)})
	if git.IsTrunk(branch) {
		branch = ""
	}
	for i, subject := range subjects {
		subjects[i] = m.Redact(subject)
	}
	return m.Redact(branch), subjects, ctx.Err()
}

// examples gives the subjects as a line of the prompt.
func examples(subjects []string) string {
	if len(subjects) == 0 {
		return "\n\nUnless told of another style, use Conventional Commits."
	}
	quoted := make([]string, len(subjects))
	for i, subject := range subjects {
		quoted[i] = strconv.Quote(subject)
	}
	return "\n\nThe style, from unrelated commits: " + strings.Join(quoted, ", ")
}
