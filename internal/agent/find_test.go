package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"contenox/internal/policy"
)

// folder writes files, given as path and frontmatter in turn.
func folder(t testing.TB, label string, files ...string) (Source, string) {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, file(pair[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Source{FS: os.DirFS(dir), Label: label}, dir
}

func TestFindAndListAgree(t *testing.T) {
	first, dir := folder(t, "first",
		"team/deep/x.md", "name: Shared",
		"long.md", "description: "+strings.Repeat("word ", 2000)+"\nname: 'late' # here",
		"nameless.MD", "tools: []",
		"chat.md", "name: talker",
		"twin.md", "name: twin", "a/twin.md", "name: twin",
		"one.md", "name: clash", "two.md", "name: clash",
		"reviewer.md", "tool: Read",
		"mine.md", "name: run\ntools:",
		"huge.md", "name: planner\n#"+strings.Repeat("x", policy.MaxFileSize),
		"README.md", "not an agent")
	second, _ := folder(t, "second", "shared.md", "name: shared", "run.md", "name: run", "own.md", "name: own")
	_, elsewhere := folder(t, "", "linked.md", "name: linked")
	if err := errors.Join(os.Symlink(elsewhere, filepath.Join(dir, "link")), os.Symlink(elsewhere, filepath.Join(elsewhere, "loop"))); err != nil {
		t.Fatal(err)
	}
	sources := []Source{{}, {FS: os.DirFS(filepath.Join(dir, "absent"))}, first, second}
	agents, problems := List(sources)
	for name, want := range map[string]string{
		"shared": "first/team/deep/x.md", "late": "first/long.md", "nameless": "first/nameless.MD", "talker": "first/chat.md",
		"twin": "first/twin.md", "linked": "first/link/linked.md", "own": "second/own.md", "chat": "built-in",
		"clash":    `first/two.md: one.md is named "clash" too`,
		"reviewer": "first/reviewer.md:2: unknown key",
		"run":      "first/mine.md:3: tools is empty",
		"planner":  "first/huge.md: the file is larger",
		"talkr":    `no agent is named "talkr"; did you mean "talker"?`,
	} {
		a, err := Find(name, sources)
		got := fmt.Sprint(err)
		if err == nil {
			got = a.Source
		}
		at := slices.IndexFunc(agents, func(a *Agent) bool { return strings.EqualFold(a.Name, name) })
		if !strings.HasPrefix(got, want) || (at >= 0) != (err == nil) || at >= 0 && agents[at].Source != want {
			t.Errorf("%s: got %s (listed at %d), want %s", name, got, at, want)
		}
	}
	var files []string
	for _, p := range problems {
		files = append(files, strings.TrimPrefix(p.File, "first/"))
	}
	if got := strings.Join(files, " "); got != "a/twin.md huge.md mine.md reviewer.md two.md" {
		t.Errorf("got %v", problems)
	}
}

func TestBuiltins(t *testing.T) {
	agents, problems := List(nil)
	var names, writers []string
	for _, a := range agents {
		names = append(names, a.Name)
		if slices.Contains(a.Tools, "write_file") || slices.Contains(a.Tools, "edit_file") {
			writers = append(writers, a.Name)
		}
		for _, call := range a.Context {
			if !slices.Contains(a.Tools, call.Tool) {
				t.Errorf("%s does not hold %s", a.Name, call.Tool)
			}
		}
		if a.Warnings != nil {
			t.Errorf("%s: %q", a.Name, a.Warnings)
		}
	}
	if problems != nil || strings.Join(names, " ") != "branch-review chat commit-msg pipe planner release-notes reviewer run step-executor" ||
		strings.Join(writers, " ") != "chat pipe release-notes run step-executor" {
		t.Errorf("got %v, of which %v write, and %v", names, writers, problems)
	}
}

func BenchmarkFindPast400Files(b *testing.B) {
	var files []string
	for i := range 400 {
		files = append(files, fmt.Sprintf("team%d/a%d.md", i%10, i), fmt.Sprintf("name: a%d\ntools: Read\n---\n%s", i, strings.Repeat("Prompt text.\n", 600)))
	}
	source, _ := folder(b, "", files...)
	for b.Loop() {
		if _, err := Find("run", []Source{source}); err != nil {
			b.Fatal(err)
		}
	}
}
