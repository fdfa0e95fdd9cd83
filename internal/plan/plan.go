// Package plan turns a goal into steps, and runs each step as a mission. A
// step's status is its mission's, so nothing here has to be told when one ends
// or its process dies. Start with Draft in planner.go, then Runner.Run.
package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"contenox/internal/engine"
	"contenox/internal/policy"
	"contenox/internal/store"
	"contenox/internal/text"
	"contenox/internal/workspace"
)

// The limits of a plan.
const (
	MaxSteps = 5000
	// MaxInput bounds the text that is piped in with a goal, which every step is sent.
	MaxInput  = 1 << 20
	maxTitle  = 300
	maxDetail = 32 << 10
	maxCheck  = 4 << 10
)

// sandboxLimits is told to every planner and executor, also to a user's own.
const sandboxLimits = "Steps run in a sandbox. Nothing can write to .git, so no git init, add, commit, branch or push. " +
	"There is no network unless a shell call asks for it and a person agrees, so prefer what is installed and the standard library. " +
	"A check is run by the runner from the workspace root, never has the network, and keeps nothing that it writes."

// Hook gives planners their tool and ties steps to their plan, in whichever process they start or resume.
func Hook(e *engine.Engine) engine.Hook {
	return func(ctx context.Context, m *engine.Mission) (*engine.Extension, error) {
		var d drafting
		if found, err := m.Spec.Attached(plannerAttachment, &d); found || err != nil {
			return d.extension(e, m), err
		}
		var w working
		if found, err := m.Spec.Attached(stepAttachment, &w); found || err != nil {
			return w.extension(ctx, e.Store, m), err
		}
		return nil, nil
	}
}

// vet tidies steps in place, and says what keeps them from being a plan.
func vet(steps []*store.Step, files *workspace.Workspace) error {
	if len(steps) == 0 || len(steps) > MaxSteps {
		return fmt.Errorf("a plan has from 1 to %d steps, and this has %d", MaxSteps, len(steps))
	}
	numbered := make(map[int]*store.Step, len(steps))
	for _, step := range steps {
		if numbered[step.N] != nil {
			return fmt.Errorf("two steps have the number %d; give one of them another", step.N)
		}
		numbered[step.N] = step
	}
	var faults []string
	for _, step := range steps {
		if err := vetStep(step, numbered, files); err != nil {
			faults = append(faults, fmt.Sprintf("step %d: %v", step.N, err))
		}
	}
	if faults != nil {
		return errors.New(strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
	if loop := cycle(steps, numbered); loop != nil {
		return fmt.Errorf("the steps form a cycle: %s; drop one of these needs", text.Head(strings.Join(loop, " needs "), 300))
	}
	return nil
}

func vetStep(step *store.Step, numbered map[int]*store.Step, files *workspace.Workspace) (err error) {
	step.Title, step.Detail, step.Check = strings.Join(strings.Fields(step.Title), " "), tidy(step.Detail), tidy(step.Check)
	step.Needs = slices.Compact(slices.Sorted(slices.Values(step.Needs)))
	switch {
	case step.Title == "":
		return errors.New("it has no title")
	case len(step.Title) > maxTitle || len(step.Detail) > maxDetail || len(step.Check) > maxCheck:
		return fmt.Errorf("it is too long; a title takes %d bytes, a detail %d and a check %d", maxTitle, maxDetail, maxCheck)
	}
	for _, n := range step.Needs {
		if numbered[n] == nil {
			return fmt.Errorf("it needs step %d, and there is none; steps count from 1", n)
		}
	}
	if step.Check != "" {
		script, err := syntax.NewParser().Parse(strings.NewReader(step.Check), "")
		if err != nil {
			return fmt.Errorf("its check is not a shell command (%w)", err)
		}
		if len(script.Stmts) == 0 {
			return errors.New("its check is only a comment, and would pass whatever happened")
		}
	}
	// What has become of a completed step's folder since is no fault of the plan.
	if step.Status() != store.StepCompleted {
		step.Dir, err = resolveDir(files, step.Dir)
	}
	return err
}

func tidy(s string) string { return strings.TrimSpace(strings.ReplaceAll(s, "\r\n", "\n")) }

// resolveDir gives the one name of a step's folder, which need not exist. The root is "".
func resolveDir(files *workspace.Workspace, given string) (string, error) {
	dir, err := files.Resolve(strings.TrimSpace(given))
	switch {
	case err != nil:
		return "", fmt.Errorf("its dir %w", err)
	case dir == ".":
		return "", nil
	case policy.Protected(dir):
		return "", fmt.Errorf("its dir %s is one that no agent may write in", given)
	case strings.ContainsAny(dir, "*?\n"):
		return "", fmt.Errorf("its dir %q is not one folder; name one, or leave dir out", given)
	}
	if info, err := os.Stat(filepath.Join(files.Root, dir)); err == nil && !info.IsDir() {
		return "", fmt.Errorf("its dir %s is a file; give the folder that holds it", given)
	}
	return dir, nil
}

// cycle returns the steps of one cycle, with the first again at the end, or nil.
func cycle(steps []*store.Step, numbered map[int]*store.Step) []string {
	entered, left := map[int]bool{}, map[int]bool{}
	var path []string
	var visit func(n int) bool
	visit = func(n int) bool {
		if left[n] {
			return false
		}
		name := fmt.Sprint(n)
		if path = append(path, name); entered[n] {
			path = path[slices.Index(path, name):]
			return true
		}
		if entered[n] = true; slices.ContainsFunc(numbered[n].Needs, visit) {
			return true
		}
		path, left[n] = path[:len(path)-1], true
		return false
	}
	if slices.ContainsFunc(steps, func(step *store.Step) bool { return visit(step.N) }) {
		return path
	}
	return nil
}
