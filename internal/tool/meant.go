package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"contenox/internal/change"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

// meant returns the workspace's file that a wrong path plainly stands for, or else the
// path as given. Models invent the folders above the workspace, and copy a diff's a/ and b/.
func meant(env *Env, given string) string {
	first, rest, nested := strings.Cut(given, "/")
	prefixed := first == "a" || first == "b" || first == path.Base(env.Workspace.Root)
	if !nested || first != "" && !prefixed || strings.HasPrefix(given, env.Workspace.Root+"/") || isFile(env, given) {
		return given
	}
	for nested && !strings.Contains(rest, "..") {
		if isFile(env, rest) {
			return rest
		}
		_, rest, nested = strings.Cut(rest, "/")
		nested = nested && first == ""
	}
	return given
}

func isFile(env *Env, name string) bool {
	rel, err := env.Workspace.Resolve(name)
	if err != nil {
		return false
	}
	file, info, err := env.Workspace.OpenFile(rel)
	if err != nil {
		return false
	}
	_ = file.Close()
	return !info.IsDir()
}

// explainOpen names, for a file that does not exist, those of the same name that do.
func explainOpen(ctx context.Context, env *Env, rel string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%s does not exist; %s", rel, namesakes(ctx, env, rel))
}

func namesakes(ctx context.Context, env *Env, rel string) string {
	const usual = "paths are relative to the workspace's root"
	if rel == "." {
		return usual
	}
	all, err := walkTree(ctx, env, ".")
	if err != nil {
		return usual
	}
	var found []string
	for _, file := range all.files {
		if strings.EqualFold(path.Base(file.rel), path.Base(rel)) && !env.Envelope.Withholds(toolset.Files, toolset.ReadFile, file.rel) {
			found = append(found, change.Quote(file.rel))
		}
	}
	if len(found) == 0 {
		return usual
	}
	return "did you mean " + text.Some(found, 5) + "?"
}
