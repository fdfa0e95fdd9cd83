package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"contenox/internal/mission"
	"contenox/internal/store"
	"contenox/internal/toolset"
	"contenox/internal/wait"
)

// Limits bound one stretch of running.
type Limits struct {
	// Timeout of zero means none.
	Timeout time.Duration
	OnAsk   mission.OnAsk
}

var errTimedOut = errors.New("--timeout ran out")

// TimedOut is the cause to cancel Run with when a mission's time is up.
func TimedOut(after time.Duration) error { return fmt.Errorf("%w after %s", errTimedOut, after) }

// Run drives the mission until it ends or is suspended, and lets it go.
// Cancelling ctx suspends it, with the cause as the reason. The error is for a
// journal that could not be written; the mission can then be resumed.
func (m *Mission) Run(ctx context.Context) (mission.Ended, error) {
	defer m.Close(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	held := m.lease.Held()
	defer context.AfterFunc(held, func() { cancel(context.Cause(held)) })()
	if m.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, m.Timeout, TimedOut(m.Timeout))
		defer stop()
	}

	ctx = m.Env.Sandbox.ConfineFilters(ctx, m.Spec.Envelope)
	if toolset.AnyCan(m.Spec.Granted(), toolset.NeedsWorkspace) {
		go m.lookAhead(ctx)
	}
	err := m.begin(ctx)
	for err == nil {
		if err = errors.Join(ctx.Err(), held.Err()); err == nil {
			err = m.step(ctx)
		}
	}

	var halt *Halt
	ended := mission.Ended{Status: mission.Suspended, Reason: err.Error()}
	switch cause := context.Cause(held); {
	case errors.Is(cause, store.ErrLost):
		return mission.Ended{}, cause
	case errors.As(err, &halt) && halt.Status.Done():
		ended = mission.Ended(*halt)
	case errors.Is(cause, store.ErrStopped) || errors.Is(err, store.ErrStopped):
		ended = abandoned()
	case halt != nil:
		ended = mission.Ended(*halt)
	case ctx.Err() != nil:
		ended.Reason = context.Cause(ctx).Error()
		if errors.Is(context.Cause(ctx), errTimedOut) {
			ended.Pause = mission.PausedByTimeout
		}
	}
	ended.Reason = m.Redact(ended.Reason)
	if ended.Status.Final() {
		ended.Evidence = m.State.EvidenceFor(ended.Status)
	}
	if err = m.record(ctx, &ended); errors.Is(err, store.ErrStopped) { // a stop beat the landing
		ended = abandoned()
		err = m.record(ctx, &ended)
	}
	return ended, err
}

// lookAhead walks the workspace while the model thinks. Whoever needs that waits, and sees its error.
func (m *Mission) lookAhead(ctx context.Context) {
	const shortMission = time.Second / 2
	_, _ = m.Env.Inventory.Refresh(ctx)
	// Watches spare later walks, but slow every read of a file a little.
	if wait.For(ctx, shortMission) == nil {
		m.Env.Inventory.Watch()
		_, _ = m.Env.Inventory.Refresh(ctx)
	}
}

// step does the one thing that the state calls for. Only an error ends the
// loop: a *Halt is how a mission ends as it should.
func (m *Mission) step(ctx context.Context) error {
	m.Env.Inventory.Expire()
	switch s := m.State; {
	case s.Waiting() != nil:
		return m.await(ctx, *s.Waiting())
	case len(s.Queue) > 0:
		return m.call(ctx, s.Queue[0])
	case s.Proposal != nil:
		return m.land(ctx)
	case m.firstCheckDue():
		return m.checkFirst(ctx)
	case m.form.Next != nil && !s.Lead.Open:
		return m.lead(ctx)
	}
	if taken, err := m.work(ctx); taken {
		return err
	}
	if intervened, err := m.watchProgress(ctx); intervened {
		return err
	}
	if m.draftsDue() {
		return m.tryDrafts(ctx)
	}
	return m.request(ctx)
}

func (m *Mission) begin(ctx context.Context) error {
	if m.resumed {
		if err := m.record(ctx, &mission.Resumed{Host: hostname(), Workspace: m.Env.Workspace.Root}); err != nil {
			return err
		}
	} else if m.Observer.Event != nil {
		m.Observer.Event(m.State, mission.Event{Seq: 1, At: m.State.Began, Body: m.Spec})
	}
	if err := m.extend(ctx, func(x *Extension) func(context.Context) error { return x.Begin }); err != nil {
		return err
	}
	return m.extend(ctx, func(x *Extension) func(context.Context) error { return x.Ready })
}

// extend calls one function of each extension that has it.
func (m *Mission) extend(ctx context.Context, pick func(*Extension) func(context.Context) error) error {
	for _, extension := range m.extensions {
		if f := pick(extension); f != nil {
			if err := f(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func stuck(format string, args ...any) *Halt {
	return &Halt{Status: mission.Stuck, Reason: fmt.Sprintf(format, args...)}
}

// How long a model may go without progress.
const (
	warnAtRepeats  = 3
	stuckAtRepeats = 5
	maxMalformed   = 5
)

// watchProgress stops or warns a model that is getting nowhere or has spent its budget.
func (m *Mission) watchProgress(ctx context.Context) (intervened bool, err error) {
	s := m.State
	rule := m.Spec.Landing
	nothingToRead := rule.RequireDiff && s.Turns == 0 && s.Coverage.Diffed && s.Coverage.Empty()
	switch {
	case nothingToRead && rule.RequireCoverage:
		return true, stuck(`there is nothing to review: the diff is empty; if the branch has changes, name its base in the task, as in "against main"`)
	case nothingToRead:
		return true, stuck("the diff that this agent works from is empty; for a commit message, `git add` something first")
	case (rule.RequireCoverage || rule.RequireDiff) && s.Turns == 0 && s.Coverage.Failure != "":
		// The model would read some other diff, and find that clean.
		return true, stuck("the change cannot be read: %s", strings.TrimPrefix(s.Coverage.Failure, "Error: "))
	case s.Malformed >= maxMalformed:
		return true, stuck("the model made only malformed calls for %d turns; try a stronger --model", s.Malformed)
	case s.Loop.Repeats >= stuckAtRepeats:
		return true, stuck("it looped: `%s` gave the same result %d times with no progress between", s.Loop.Summary, s.Loop.Repeats)
	case s.Loop.Repeats >= warnAtRepeats && s.Objections["loop"] == 0:
		return true, m.record(ctx, &mission.Objected{Cause: "loop", Text: fmt.Sprintf(
			"`%s` has given the same result %d times. Do something different, or finish.", s.Loop.Summary, s.Loop.Repeats)})
	case m.Spec.MaxTurns > 0 && s.Turns >= m.Spec.MaxTurns && s.Kept == "":
		return true, stuck("it used its budget of %d turns; raise maxTurns in the agent", m.Spec.MaxTurns)
	}
	err = m.withinTokens()
	return err != nil, err
}

func (m *Mission) withinTokens() error {
	if limit := m.Env.Envelope.Limits().MaxTokens; m.State.Usage.Charged() >= limit {
		return stuck("it used its budget of %d tokens; raise compute.maxTokens in the envelope", limit)
	}
	return nil
}

func (m *Mission) withinCalls() error {
	if limit := m.Env.Envelope.Limits().MaxToolCalls; m.State.Calls >= limit {
		return stuck("it used its budget of %d tool calls; raise compute.maxToolCalls in the envelope", limit)
	}
	return m.withinTokens()
}
