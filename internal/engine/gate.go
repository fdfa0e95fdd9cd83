package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"contenox/internal/change"
	"contenox/internal/egress"
	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/policy"
	"contenox/internal/text"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// attempt is one pass of a call through the gate.
type attempt struct {
	*Mission
	call     model.Call
	began    time.Time
	prepared *tool.Prepared
	verdict  *policy.Verdict
}

// call takes the first queued call one step on: it finishes it, or raises the
// ask that it needs. A call is prepared afresh on each pass, so what runs is
// what is true now, and an approval holds only while that is what was shown.
func (m *Mission) call(ctx context.Context, call model.Call) error {
	s := m.State
	a := &attempt{Mission: m, call: call, began: time.Now()}
	if !s.RunnersCall() && call.Name != toolset.MissionFinish && s.Current == (mission.Progress{}) {
		if err := m.withinCalls(); err != nil {
			return err
		}
	}
	m.Env.Blobs = m.Contents(ctx)
	if s.Current.Change != nil {
		return a.goOn(ctx)
	}
	unprepared := a.prepare(ctx)
	if s.Current.Started != nil {
		if settled, err := a.recover(ctx, s.Current.Started); settled {
			return err
		}
	}
	if answer := s.Current.Answer; answer != nil && answer.Decision != mission.Approved {
		return a.relay(ctx, *answer)
	}
	if covered := coveredDigest(s.Current); covered != "" && (unprepared != nil || covered != a.digest()) {
		return a.finish(ctx, mission.Conflict, tool.Result{Text: "Not done: what this call would change is no longer as it was when the call was approved. " +
			"Nothing was changed. Look at it again before you retry."})
	}
	if unprepared != nil && call.Name == toolset.EditFile && s.JustMade(call) {
		return a.finish(ctx, mission.OK, tool.Result{Text: "That edit has been made. If the task is done, finish."})
	}
	if unprepared != nil {
		return a.fail(ctx, unprepared)
	}

	switch action := a.action(); {
	case action != policy.Allow && s.InContext():
		return a.finish(ctx, mission.Skipped, tool.Result{})
	case action == policy.Deny:
		return a.finish(ctx, mission.Denied, tool.Result{Text: fmt.Sprintf("Denied by %s. Do not try to get round it.", a.verdict.Rule)})
	case a.prepared.Question != "":
		return a.ask(ctx, mission.Question, a.prepared.Question)
	case action == policy.Approve && coveredDigest(s.Current) == "" && !a.prepared.RunsUnasked:
		return a.ask(ctx, mission.Approval, a.prepared.Detail)
	}
	return a.run(ctx)
}

// coveredDigest names the prepared call that has been approved or begun, if any has.
func coveredDigest(p mission.Progress) string {
	switch {
	case p.Answer != nil:
		return p.Ask.Digest
	case p.Started != nil && p.Started.Effect != mission.IdempotentEffect:
		return p.Started.Digest
	}
	return ""
}

func (a *attempt) prepare(ctx context.Context) (err error) {
	t := a.tools[a.call.Name]
	if !a.mayCall(a.call.Name) {
		var names []string
		for _, offered := range a.State.Tools {
			names = append(names, offered.Name)
		}
		reason := fmt.Sprintf("you have no tool %q; you have: %s", text.Head(a.call.Name, 80), cmp.Or(strings.Join(names, ", "), "none"))
		// To reach for a real tool that was withheld is to be blocked, not to mistype.
		if toolset.Can(a.call.Name, toolset.Reads|toolset.Writes|toolset.Runs|toolset.ReachesOut) {
			return &tool.Refusal{Reason: reason}
		}
		return &tool.BadArguments{Reason: reason}
	}
	if toolset.Can(a.call.Name, toolset.NeedsWorkspace) {
		if _, err := a.Env.Inventory.Refresh(ctx); err != nil {
			return err
		}
	}
	a.Env.Budget, a.Env.Sight = a.resultBudget(), a.sight
	a.Env.CanRead = a.State.Offers(toolset.ReadFile)
	if a.prepared, err = t.Prepare(ctx, a.Env, json.RawMessage(cmp.Or(strings.TrimSpace(a.call.Arguments), "{}"))); err != nil {
		a.prepared = nil
		return err
	}
	if a.prepared.Call.Toolset != "" {
		verdict := a.Env.Envelope.Decide(a.prepared.Call).Confined(a.prepared.MustAsk)
		a.verdict = &verdict
	}
	return nil
}

// sight takes a file that a person has approved replacing for seen. The digest holds the call to that very file.
func (a *attempt) sight(path string, sum change.Sum) mission.Sight {
	if coveredDigest(a.State.Current) != "" {
		return mission.WhollyRead
	}
	return a.State.Files.Sight(path, sum)
}

func (a *attempt) action() policy.Action {
	if a.verdict == nil {
		return policy.Allow
	}
	return a.verdict.Action
}

// digest covers all that a person is shown, and the state of the file it applies to.
func (a *attempt) digest() string {
	p := a.prepared
	judged, _ := json.Marshal([]any{p.Call, p.File, p.Effect, p.MustAsk}) // all came from JSON
	return hash(a.call.Name, a.call.Arguments, string(judged))
}

func hash(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

func (a *attempt) summary() string {
	if a.prepared == nil {
		return text.Line(a.Redact(a.call.Name+" "+a.call.Arguments), 120)
	}
	return text.Line(a.Redact(a.prepared.Summary), 200)
}

// run performs the call. One that can reach past the workspace has its intent
// recorded first. Any other changes nothing by running, and at most proposes a set.
func (a *attempt) run(ctx context.Context) error {
	p := a.prepared
	if p.Call.Toolset == toolset.Shell {
		if err := a.noteSandbox(ctx); err != nil {
			return err
		}
	}
	if p.Effect == mission.OutsideEffect || p.Effect == mission.IdempotentEffect {
		if err := a.record(ctx, &mission.Started{Summary: a.summary(), Digest: a.digest(), Effect: p.Effect}); err != nil {
			return err
		}
	}
	if file, ok := p.Call.Args["path"].(string); ok && a.action() == policy.Approve && toolset.Can(a.call.Name, toolset.Reads) {
		a.Env.Inventory.Disclose(file)
	}
	tell(a.Observer.Doing, a.summary())
	result, err := p.Run(ctx)
	if err := a.recordConnections(ctx, result.Connections); err != nil {
		return err
	}
	if ctx.Err() != nil && (err != nil || result.Failed) {
		// Cut off, not failed: a resume decides what became of it.
		return ctx.Err()
	}
	if err != nil {
		return a.fail(ctx, err)
	}
	if len(result.Set) > 0 || len(result.Overtaken) > 0 {
		return a.propose(ctx, result)
	}
	if result.Failed {
		return a.finish(ctx, mission.Failed, result)
	}
	return a.finish(ctx, mission.OK, result)
}

// recordConnections does so even for a command that was cut off, since they have been made.
func (m *Mission) recordConnections(ctx context.Context, connections []egress.Connection) error {
	if len(connections) == 0 {
		return nil
	}
	for i := range connections {
		connections[i].Host = m.Redact(connections[i].Host)
	}
	return m.record(context.WithoutCancel(ctx), &mission.Connected{Connections: connections})
}

// fail hands a tool's error to the model.
func (a *attempt) fail(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	outcome, prefix := mission.Failed, "Error: "
	if _, refused := errors.AsType[*tool.Refusal](err); refused {
		outcome, prefix = mission.Denied, "Denied: "
	} else if _, malformed := errors.AsType[*tool.BadArguments](err); malformed {
		outcome = mission.Malformed
	}
	return a.finish(ctx, outcome, tool.Result{Text: prefix + err.Error()})
}

// recover deals with a call that started and never finished. It reports false
// when the call should simply go through the gate again.
func (a *attempt) recover(ctx context.Context, started *mission.Started) (settled bool, err error) {
	switch {
	case started.Effect == mission.IdempotentEffect || a.State.Current.Answer != nil:
		return false, nil
	case started.Effect == mission.OutsideEffect && a.prepared != nil:
		return true, a.ask(ctx, mission.Repeat, a.prepared.Detail)
	case started.File != nil: // The write was begun under store format 1.
		file := started.File
		now, err := a.Env.Workspace.Hash(file.Path)
		if err == nil && now == file.After {
			writes := mission.Writes{Changed: []string{file.Path}}
			return true, a.finish(ctx, mission.OK, tool.Result{Text: "Wrote " + file.Path + ".", Writes: writes})
		}
		if err == nil && now == file.Before {
			return false, nil
		}
	}
	return true, a.finish(ctx, mission.Unknown, tool.Result{Text: unknownOutcome})
}

const unknownOutcome = "The outcome is unknown: the runner was interrupted during this call, and has not repeated it. " +
	"Check what state things are in before you go on."

// noteSandbox records the tier the first time that it matters, and again when it differs.
func (m *Mission) noteSandbox(ctx context.Context) error {
	tier := m.Env.Sandbox.Probe(ctx).Name
	if m.State.Notes["sandbox"].Text == tier {
		return nil
	}
	return m.Note(ctx, "sandbox", tier, nil, nil)
}
