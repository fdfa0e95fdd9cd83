package tool

import (
	"context"
	"errors"

	"contenox/internal/git"
	"contenox/internal/toolset"
)

// Rewrite prepares a write of the runner's own, whose text is made from the file's
// text at that moment. An envelope judges it as a call of write_file. If from says
// that it drops a person's text, git must be able to restore the file.
func Rewrite(ctx context.Context, env *Env, path string, from func(old string) (_ string, drops bool)) (*Prepared, error) {
	rel, err := writable(ctx, env, path)
	if err != nil {
		return nil, err
	}
	rewrite := func(old string, _ bool) (string, error) {
		updated, drops := from(old)
		if drops && !git.Open(env.Workspace.Root).CanRestore(ctx, rel) {
			return "", errors.New("holds text that git could not restore; commit or move it first, or name another file")
		}
		return updated, nil
	}
	prepared, err := fileChange{call: fileCall(toolset.WriteFile, rel), rel: rel, rewrite: rewrite}.prepare(ctx, env)
	if err == nil && prepared.File != nil {
		prepared.RunsUnasked = prepared.File.Before == prepared.File.After // There would be nothing to approve.
	}
	return prepared, err
}
