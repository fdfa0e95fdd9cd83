package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"contenox/internal/change"
	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/sandbox"
	"contenox/internal/suspect"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

const (
	// checkTries is how many chances the model gets to mend what a check found.
	checkTries = 2
	// longestFirstCheck keeps a test that hangs from using up the time in which it could be mended.
	longestFirstCheck = 10 * time.Minute
	// The most of a first failure, and of the code that it names, that a model is sent, in bytes.
	mostFailure, mostSuspects = 4000, 8000
	// shortFile is how many bytes a file may have and be shown whole, so that it can be written whole.
	shortFile = 1200
	// largestSuspect is how much of a file is searched.
	largestSuspect = 512 << 10
)

// VetLanding refuses, before any token is spent, a mission that could never land.
func (m *Mission) VetLanding(ctx context.Context) error {
	for _, line := range m.Spec.Landing.Checks {
		if why := m.Env.Sandbox.Unconfined(ctx); why != "" {
			return fmt.Errorf("the check `%s` cannot be confined here: %s; see `contenox doctor`", line, why)
		}
	}
	return nil
}

// runCheck runs one check, with the files of instead in place of the workspace's. It records nothing of the result.
func (m *Mission) runCheck(ctx context.Context, line string, instead change.Set, limit time.Duration) (*mission.Checked, error) {
	if err := m.noteSandbox(ctx); err != nil {
		return nil, err
	}
	return m.execCheck(ctx, line, instead, limit)
}

func (m *Mission) execCheck(ctx context.Context, line string, instead change.Set, limit time.Duration) (*mission.Checked, error) {
	shown := m.Redact(line)
	tell(m.Observer.Doing, "check "+shown)
	began := time.Now()
	command := sandbox.Command{Line: line, Exact: true, Instead: instead, Blobs: m.Contents(ctx), Timeout: limit}
	command.BeforeWork = m.State != nil && m.firstCheckDue()
	outcome, err := m.Env.Sandbox.Run(ctx, command)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the check `%s` could not be run: %w", shown, err)
	}
	return &mission.Checked{
		Command: shown, Exit: outcome.Exit, Passed: outcome.Exit == 0 && !outcome.TimedOut, TimedOut: outcome.TimedOut,
		Took: time.Since(began), Output: m.clean(strings.TrimSpace(outcome.Output + "\n" + outcome.Hint)),
		Hint: m.clean(outcome.Hint),
	}, nil
}

// firstCheckDue reports whether a check has yet to run before the work.
func (m *Mission) firstCheckDue() bool {
	s := m.State
	return s.Turns == 0 && len(s.Lead.Done) == 0 && len(s.FirstChecks) < len(m.Spec.Landing.Checks)
}

// checkFirst runs the next check before the work. The model starts with the
// first failure, and with the code that it points at.
func (m *Mission) checkFirst(ctx context.Context) error {
	s := m.State
	limit := min(cmp.Or(m.Timeout/2, longestFirstCheck), longestFirstCheck)
	check, err := m.runCheck(ctx, m.Spec.Landing.Checks[len(s.FirstChecks)], nil, limit)
	if err != nil {
		return err
	}
	check.Stage = mission.BeforeWork
	if !check.Passed && !s.FailedFirst() {
		check.Told = m.tellFailure(check)
		check.Reads = m.readSuspects(ctx, check.Output)
	}
	return m.record(ctx, check)
}

func (m *Mission) tellFailure(check *mission.Checked) string {
	told := fmt.Sprintf("\n\nThe check `%s` fails now.", check.Command)
	if check.TimedOut {
		told = fmt.Sprintf("\n\nThe check `%s` did not end within %s.", check.Command, check.Took.Round(time.Second))
	}
	if m.Env.CanWrite && !m.Spec.Landing.AllowTestEdits {
		told += " It must pass with the existing tests as they are."
	}
	if failure := suspect.Condense(check.Output, min(m.State.Window/6, mostFailure)); failure != "" {
		told += mission.Quote("the check", failure)
	}
	return told
}

// searchable is what of the workspace may be searched for the code that a failure points at.
func (m *Mission) searchable(ctx context.Context, output string) suspect.Tree {
	if m.tools[toolset.ReadFile] == nil || !strings.ContainsAny(output, "0123456789") {
		return suspect.Tree{}
	}
	read := func(file string) string { return m.Peek(file, largestSuspect) }
	return suspect.Tree{Files: tool.Files(ctx, m.Env), Read: read}
}

// readSuspects returns the calls that read the code which a failure points at.
// They pass the gate like any other, and what they show counts as read.
func (m *Mission) readSuspects(ctx context.Context, output string) []model.Call {
	var calls []model.Call
	for _, excerpt := range suspect.Find(output, m.searchable(ctx, output), min(m.State.Window/5, mostSuspects)) {
		args := map[string]any{"path": excerpt.File}
		if len(m.Peek(excerpt.File, shortFile+1)) > shortFile {
			args["start_line"], args["end_line"] = excerpt.First, excerpt.Last
		}
		arguments, _ := json.Marshal(args) // strings and numbers always encode
		if !slices.ContainsFunc(calls, func(c model.Call) bool { return c.Arguments == string(arguments) }) {
			id := fmt.Sprintf("suspect-%d", len(calls)+1)
			calls = append(calls, model.Call{ID: id, Name: toolset.ReadFile, Arguments: string(arguments)})
		}
	}
	return calls
}

// runChecks runs every check after the work, and then holds the tests. It may leave the mission waiting on an ask.
func (m *Mission) runChecks(ctx context.Context) (*objection, error) {
	if len(m.Spec.Landing.Checks) == 0 {
		return nil, nil
	}
	tests := m.sortTests(ctx)
	for _, line := range m.Spec.Landing.Checks {
		check, err := m.runCheck(ctx, line, nil, 0)
		if err != nil {
			return nil, err
		}
		check.Tests = testEdits(tests)
		if err := m.record(ctx, check); err != nil {
			return nil, err
		}
		if !check.Passed {
			fault := fmt.Sprintf("the check `%s` failed with exit %d", check.Command, check.Exit)
			if check.Hint != "" {
				fault += " (" + check.Hint + ")"
			}
			return &objection{"check", checkTries, fault, "Fix the cause" + orGiveUp + m.quoteFailure(check)}, nil
		}
	}
	return m.holdTests(ctx, tests)
}

func (m *Mission) quoteFailure(check *mission.Checked) string {
	return mission.Quote("the check", suspect.Condense(check.Output, min(m.resultBudget(), 4*mostFailure)))
}
