package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"contenox/internal/mission"
	"contenox/internal/store"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// noteSlack is how far a tool's own closing notes, or redaction, may take a result past its budget.
const noteSlack = 1 << 10

// finish records a call's outcome, with its text redacted and cut as the model will get it.
func (a *attempt) finish(ctx context.Context, outcome mission.Outcome, result tool.Result) error {
	if a.State.Current.Started != nil {
		if err := a.extend(context.WithoutCancel(ctx), func(x *Extension) func(context.Context) error { return x.Wrote }); err != nil {
			return err
		}
	}
	f := &mission.Finished{
		CallID: a.call.ID, Tool: a.call.Name, Summary: a.summary(), Outcome: outcome, Verdict: a.verdict, Took: time.Since(a.began),
		Text: a.clean(result.Text), Writes: result.Writes, Seen: result.Seen, Page: result.Page, Plan: result.Plan, Proposal: result.Proposal,
	}
	f.Images = result.Images
	f.Unwritten = a.unwritten(ctx, outcome, result)
	if a.verdict != nil {
		f.Call = &a.prepared.Call
	}
	if f.Proposal == nil {
		f.Fingerprint = hash(a.call.Name, a.call.Arguments, steady(a.call.Name, f.Text))
	}
	if f.Text == "" {
		f.Text = "(no output)"
	}

	a.guide(ctx, f)

	var rest string
	switch id, budget := a.nextCutID(), a.resultBudget(); {
	case len(f.Text) > budget+noteSlack:
		rest, f.Cut = f.Text+a.clean(result.More), id
		f.Text = headAndTail(f.Text, budget, id)
		if f.Page = nil; f.Seen != nil {
			f.Seen = &mission.Seen{Changed: f.Seen.Changed, Excepted: f.Seen.Excepted}
		}
	case result.More != "" && a.State.Offers(toolset.ReadMore):
		rest, f.Cut = a.cleanSpans(result.More, f.Seen), id
		f.Text += fmt.Sprintf("\n[read_more with id %q pages or searches the rest: %d bytes]", id, len(rest))
	default:
		return a.record(ctx, f)
	}
	return a.recordWith(ctx, f, keepCut(store.Blobs{}, f.Cut, rest))
}

// clean makes text fit for a model and the journal.
func (m *Mission) clean(text string) string {
	return m.Redact(strings.ToValidUTF8(text, "\uFFFD"))
}

// cleanSpans cleans text and moves the spans of seen along with it.
func (m *Mission) cleanSpans(text string, seen *mission.Seen) string {
	cleaned := m.clean(text)
	if seen == nil || cleaned == text {
		return cleaned
	}
	slices.SortFunc(seen.Spans, func(a, b mission.Span) int { return a.From - b.From })
	var out strings.Builder
	done := 0
	for i, span := range seen.Spans {
		out.WriteString(m.clean(text[done:span.From]))
		seen.Spans[i].From = out.Len()
		out.WriteString(m.clean(text[span.From:span.To]))
		seen.Spans[i].To, done = out.Len(), span.To
	}
	return out.String() + m.clean(text[done:])
}
