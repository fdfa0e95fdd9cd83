package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"contenox/internal/mission"
	"contenox/internal/policy"
	"contenox/internal/store"
	"contenox/internal/tool"
)

// ask records that the call needs a person. The loop then waits.
func (a *attempt) ask(ctx context.Context, kind mission.AskKind, detail string) error {
	return a.record(ctx, &mission.Asked{Ask: a.newAsk(kind, detail)})
}

func (a *attempt) newAsk(kind mission.AskKind, detail string) mission.Ask {
	ask := mission.Ask{
		ID: mission.NewID(), Kind: kind, Tool: a.call.Name, Summary: a.summary(),
		Detail: a.clean(cmp.Or(detail, a.prepared.Summary)), Digest: a.digest(),
	}
	if a.verdict != nil {
		ask.Verdict, ask.Call = *a.verdict, &a.prepared.Call
	}
	if kind == mission.Approval && a.prepared.MustAsk == "" {
		ask.AllowRule = a.Redact(policy.RuleFor(a.prepared.Call))
	}
	if lasts := cmp.Or(time.Duration(ask.Verdict.TimeoutS)*time.Second, a.Spec.AskCeiling); lasts > 0 {
		ask.Expires = time.Now().Add(lasts)
	}
	return ask
}

// relay tells the model of any answer but an approval.
func (a *attempt) relay(ctx context.Context, answer mission.Answer) error {
	reason := ""
	if answer.Text != "" {
		reason = " The reason given: " + answer.Text
	}
	switch kind := a.State.Current.Ask.Kind; {
	case answer.Decision == mission.Given:
		return a.finish(ctx, mission.OK, tool.Result{Text: answer.Text})
	case kind == mission.Repeat:
		return a.finish(ctx, mission.Unknown, tool.Result{Text: unknownOutcome + reason})
	case kind == mission.Question:
		return a.finish(ctx, mission.Denied, tool.Result{Text: "There is no answer." + reason})
	case answer.Decision == mission.Expired:
		return a.finish(ctx, mission.Denied, tool.Result{Text: "Denied: nobody approved this call in time."})
	}
	return a.finish(ctx, mission.Denied, tool.Result{Text: "Denied: this call was not approved." + reason})
}

// await records the answer to an ask once the store has one. Every answer goes
// through the store, also those given at this terminal, so exactly one wins.
func (m *Mission) await(ctx context.Context, ask mission.Ask) error {
	var expiry <-chan time.Time
	prompted := make(chan mission.Answer, 1)
	withdraw := func() {}
	defer func() { withdraw() }()
	for announced := false; ; {
		row, err := m.standing(ctx, ask.ID)
		if err != nil {
			return err
		}
		switch decision := row.Answer.Decision; {
		case decision == mission.Cancelled:
			return store.ErrStopped
		case decision != mission.Pending:
			row.Answer.Text = m.clean(row.Answer.Text)
			withdraw()
			return m.record(ctx, &mission.Answered{Answer: row.Answer})
		case m.OnAsk == mission.Refuse:
			prompted <- mission.Answer{Decision: mission.Rejected, Text: "nobody can be asked in this run", By: mission.ByOnAskDeny}
		case !announced:
			announced = true
			tell(m.Observer.Waiting, ask)
			if m.OnAsk == mission.Park {
				return &Halt{Status: mission.Suspended, Pause: mission.PausedAtAsk, Reason: fmt.Sprintf("ask %s is parked", ask.ID)}
			}
			if !ask.Expires.IsZero() {
				expiry = time.After(time.Until(ask.Expires))
			}
			withdraw = m.prompt(ctx, ask, prompted)
		}
		if err := m.awaitNews(ctx, ask.ID, prompted, expiry); err != nil {
			return err
		}
	}
}

// standing returns where an ask stands. One whose time has run out only shows
// as expired, and an answer or a stop that is being committed may yet win, so
// the expiry is put to the store like any other answer.
func (m *Mission) standing(ctx context.Context, id string) (store.AskRow, error) {
	row, err := m.engine.Store.Ask(ctx, id)
	if err == nil && row.Answer.Decision == mission.Expired {
		if row, err = m.engine.Store.Answer(ctx, id, row.Answer); errors.Is(err, store.ErrSettled) {
			err = nil
		}
	}
	return row, err
}

func (m *Mission) awaitNews(ctx context.Context, id string, prompted <-chan mission.Answer, expiry <-chan time.Time) error {
	news := m.lease.News()
	if len(prompted) > 0 {
		news, expiry = nil, nil
	}
	select {
	case answer := <-prompted:
		answer.Text = m.clean(answer.Text)
		if _, err := m.engine.Store.Answer(ctx, id, answer); !errors.Is(err, store.ErrSettled) {
			return err
		}
	case <-news:
	case <-expiry:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// prompt asks at the terminal, if there is one, until withdraw is called.
func (m *Mission) prompt(ctx context.Context, ask mission.Ask, answers chan<- mission.Answer) (withdraw func()) {
	if m.Observer.Prompt == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if answer, ok := m.Observer.Prompt(ctx, ask); ok {
			answers <- answer
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
