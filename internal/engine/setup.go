package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"contenox/internal/mission"
	"contenox/internal/sandbox"
	"contenox/internal/text"
)

// setupNote is the topic of the note that says a mission's setup has run.
const setupNote = "setup"

// setUp runs a command of the user's that installs dependencies, with network. What it
// writes is kept, and is no part of the mission's work. It must run before the model's
// first call, which could change what it does. If it fails, the error ends the mission.
func (m *Mission) setUp(ctx context.Context, line string) (sandbox.Outcome, error) {
	if err := m.noteSandbox(ctx); err != nil {
		return sandbox.Outcome{}, err
	}
	tell(m.Observer.Doing, "setup "+m.Redact(line))
	outcome, err := m.Env.Sandbox.RunAndKeep(ctx, sandbox.Command{Line: line, Network: true})
	if err = errors.Join(err, m.recordConnections(ctx, outcome.Connections), ctx.Err()); err != nil {
		return outcome, err
	}
	if outcome.Exit != 0 {
		said := m.clean(strings.TrimSpace(text.Tail(outcome.Output, 3000)) + "\n" + outcome.Hint)
		reason := fmt.Sprintf("--setup `%s` failed with exit %d\n%s", line, outcome.Exit, said)
		return outcome, &Halt{Status: mission.Derailed, Reason: strings.TrimSpace(reason)}
	}
	return outcome, nil
}

func (m *Mission) setUpOnce(ctx context.Context) error {
	line := m.Spec.Setup
	// A queue worker's checkout is new each time, and gets the mission's changes only after this.
	_, done := m.State.Notes[setupNote]
	if done && !m.engine.Worker {
		return nil
	}
	outcome, err := m.setUp(ctx, line)
	if halt, failed := errors.AsType[*Halt](err); failed && done {
		halt.Status = mission.Suspended // It has worked before, and an outage must not cost the work done since.
	}
	if err != nil {
		return err
	}
	if hint := strings.TrimSpace(outcome.Hint); hint != "" {
		tell(m.Observer.Warn, "--setup: "+m.clean(hint))
	}
	changed := outcome.Set.Work().Paths()
	if len(changed) > 0 {
		line += "; it changed " + text.Some(changed, 10)
	}
	// With data, the note is on the disk before the model can act.
	return m.Note(ctx, setupNote, line, append([]string{}, changed...), nil)
}

func (m *Mission) vetSetup(ctx context.Context) error {
	if m.Spec.Setup == "" {
		return nil
	}
	if why := m.Env.Sandbox.Unconfined(ctx); why != "" {
		return fmt.Errorf("--setup cannot be confined here: %s; see `contenox doctor`", why)
	}
	return nil
}

// forgetSetup removes the HOME that the setup left, once no resume can need it.
func (m *Mission) forgetSetup() {
	if m.State != nil && m.State.Status.Final() {
		_ = m.Env.Sandbox.Forget() // What stays is swept up when it is old.
	}
}
