package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/store"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

const (
	// bytesPerToken is the worst that code comes to. Prose is nearer four.
	bytesPerToken = 2
	// The bounds on one result, in bytes. Context calls may take more, since they save a round trip.
	leastResult, largestResult, largestContext = 1 << 10, 64 << 10, 256 << 10
	// smallestWindow holds too little to work in.
	smallestWindow = 1024
)

// capacity is how many tokens a request may have and leave room for the reply.
func capacity(window, maxReply int) int {
	return window - min(max(min(window/4, 16_000), maxReply), window/2)
}

// Room is how many bytes a request of this mission can be sure to hold.
func (b *Brief) Room() int { return capacity(b.Window, b.MaxTokens) * bytesPerToken }

// resultBudget keeps the results of one turn, however many, to what a fresh window holds.
func (m *Mission) resultBudget() int {
	s := m.State
	room := capacity(s.Window, m.Spec.MaxTokens) * bytesPerToken
	if s.InContext() {
		return max(leastResult, min((room-s.Unsent)*2/3, largestContext))
	}
	return max(leastResult, min(room/3, room/2-s.Unsent, largestResult))
}

// shrink answers a provider that refused a request as too long.
func (m *Mission) shrink(ctx context.Context, overflow *model.Error) error {
	s := m.State
	window := min(s.Window, s.Fill+s.Unsent/bytesPerToken) * 2 / 3
	if overflow.Window > 0 && overflow.Window < s.Window {
		window = overflow.Window
	}
	if window < smallestWindow {
		return &Halt{Status: mission.Derailed, Reason: overflow.Message + "; use a model with a larger window"}
	}
	return m.compact(ctx, window)
}

const summaryRequest = "This is the record of an agent's work so far. Write the notes from which it will carry on without the record: " +
	"what it has found, with paths and exact figures; what it has changed; what failed; what is left to do."

// compact starts the transcript afresh from the task, a summary of what the
// model has seen, and the results that it has not. The whole stays within
// reach of read_more.
func (m *Mission) compact(ctx context.Context, window int) error {
	s, id := m.State, m.nextCutID()
	event := &mission.Compacted{Window: window, Opening: m.Spec.Task}
	if !s.Offers(toolset.ReadMore) {
		event.Tools = append(slices.Clone(s.Tools), m.tools[toolset.ReadMore].Describe())
	}
	room := max(capacity(window, m.Spec.MaxTokens)*bytesPerToken-len(m.Spec.System)-len(m.Spec.Task)-model.ToolBytes(s.Tools), leastResult)

	// split is the first message that the model has not answered.
	split := len(s.Messages)
	for split > 0 && s.Messages[split-1].Role != model.Assistant {
		split--
	}
	seen, unseen := flatten(s.Messages[:split]), flatten(s.Messages[split:])
	blobs := store.Blobs{}
	if seen != "" {
		keepCut(blobs, id, seen)
		reply, err := m.summarise(ctx, seen, room)
		if err != nil {
			return err
		}
		event.Summary, event.Usage = reply.Text, reply.Usage
		event.Opening += mission.Quote(fmt.Sprintf("your notes on the work so far; read_more with id %q has the full record", id), text.Head(reply.Text, room/4))
	}
	if keep := room * 2 / 3; len(unseen) > keep {
		keepCut(blobs, id+"b", unseen)
		unseen, event.Lossy = headAndTail(unseen, keep, id+"b"), true
	}
	event.Opening += mission.Quote("the latest messages", unseen)
	return m.recordWith(ctx, event, blobs)
}

// summarise sends as much of the record as the provider takes.
func (m *Mission) summarise(ctx context.Context, record string, room int) (model.Reply, error) {
	// A record that filled the window is mostly prose and code at three bytes a token or more.
	for keep := room * 3 / 2; ; keep /= 2 {
		shown := record
		if len(record) > keep {
			shown = text.Head(record, keep/4) + "\n[the middle is left out]\n" + text.Tail(record, keep*3/4)
		}
		message := model.Message{Role: model.User, Text: summaryRequest + mission.Quote("record", shown)}
		reply, err := m.complete(ctx, model.Request{Messages: []model.Message{message}}, nil)
		switch {
		case err == nil && strings.TrimSpace(reply.Text) == "":
			reply.Text = "No notes were written."
		case asOverflow(err) != nil && keep > leastResult:
			continue
		case asOverflow(err) != nil:
			err = &Halt{Status: mission.Derailed, Reason: err.Error()}
		}
		return reply, err
	}
}

func flatten(messages []model.Message) string {
	var out strings.Builder
	for _, message := range messages {
		if message.Text != "" {
			fmt.Fprintf(&out, "[%s]\n%s\n", message.Role, message.Text)
		}
		for _, call := range message.Calls {
			fmt.Fprintf(&out, "[call %s] %s %s\n", call.ID, call.Name, call.Arguments)
		}
		for _, result := range message.Results {
			fmt.Fprintf(&out, "[result of %s %s]\n%s\n", result.Name, result.CallID, result.Text)
			if len(result.Images) > 0 {
				out.WriteString("[its images are left out; call again to see them]\n")
			}
		}
	}
	return out.String()
}
