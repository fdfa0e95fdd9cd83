package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contenox/internal/change"
	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/policy"
	"contenox/internal/suspect"
	"contenox/internal/toolset"
)

// A model that has no tool calls of its own garbles code that it must quote inside JSON. So before
// such a model gets the tools, it is asked in plain text: to rewrite the function that a failing check
// most points at, and then, since a small one mostly copies the fault, to change one line at a time.
// The checks try these drafts without writing them, and the first that passes becomes its call to edit_file.

const (
	// mostDrafts is how many questions are put, unless their checks would take longer than longestDrafting.
	mostDrafts      = 40
	longestDrafting = 5 * time.Minute
	// mostDrafted is how many bytes of code the questions of all attempts may be about.
	mostDrafted = 24000
	// longestRewrite is how many lines a function may have and be asked for whole.
	longestRewrite = 60
)

// A draft is one question about an excerpt's code.
type draft struct {
	suspect.Excerpt
	code string
	// question follows the task and the failure. The answer is about room bytes of code, and may end at until.
	question, until string
	room            int
	// variants gives what an answer would make of the code.
	variants func(answer string) []string
}

func (m *Mission) draftsDue() bool {
	s, rule := m.State, m.Spec.Landing
	_, over := s.Notes[mission.DraftsTopic]
	mends := s.FailedFirst() && s.Offers(toolset.EditFile) && rule.Form == "" && rule.Output == nil
	return m.Spec.Backend.Actions && mends && s.Requests == 0 && !over
}

// tryDrafts asks for drafts until one passes. A resume asks for none of them twice.
func (m *Mission) tryDrafts(ctx context.Context) error {
	checks := m.State.FirstChecks
	failed := checks[slices.IndexFunc(checks, func(c mission.Checked) bool { return !c.Passed })]
	drafts := m.planDrafts(ctx, failed.Output)
	most := min(mostDrafts, int(longestDrafting/max(failed.Took, 1))+1)
	if m.Spec.MaxTurns > 0 {
		most = min(most, m.Spec.MaxTurns/2)
	}
	// A later attempt goes on from where the last one stopped.
	drafts = drafts[min(len(m.Spec.Failures)*most, len(drafts)):]
	opening := m.Spec.Task + mission.Quote("the check", suspect.Gist(failed.Output))
	for i, d := range drafts[:min(most, len(drafts))] {
		answer, err := m.askPart(ctx, mission.Split{
			Part: fmt.Sprint("draft-", i+1), System: "You mend bugs.", Text: opening + d.question,
			Until: d.until, MaxTokens: d.room/2 + 12,
		})
		if isStuck(err) {
			break
		} else if err != nil {
			return err
		}
		for _, variant := range d.variants(answer) {
			edit := editCall(d.File, d.code, variant)
			passes, err := m.passesWith(ctx, edit)
			if err != nil {
				return err
			}
			if passes {
				return m.adopt(ctx, d.Excerpt, edit)
			}
		}
	}
	return m.Note(ctx, mission.DraftsTopic, "none passed the checks", nil, nil)
}

func (m *Mission) planDrafts(ctx context.Context, failure string) []draft {
	var drafts []draft
	for _, e := range suspect.FindMore(failure, m.searchable(ctx, failure), mostDrafted) {
		code := e.In(m.Peek(e.File, largestSuspect))
		if !e.Likely || m.changesOf(ctx, editCall(e.File, code, code+"\n")) == nil {
			continue
		}
		if len(drafts) == 0 && e.Last-e.First < longestRewrite {
			drafts = append(drafts, rewriteDraft(e, code))
		}
		for _, doubt := range e.Doubts(code) {
			drafts = append(drafts, lineDraft(e, code, doubt))
		}
	}
	return drafts
}

func rewriteDraft(e suspect.Excerpt, code string) draft {
	return draft{
		Excerpt: e, code: code, until: "\n```\n", room: len(code),
		question: codeBlock(e.File, code) + "It has a bug. Reply with the corrected code alone, in one code block.",
		variants: func(answer string) []string { return e.Variants(code, answer) },
	}
}

func lineDraft(e suspect.Excerpt, code string, doubt suspect.Doubt) draft {
	fault, remedy := "is wrong", "One operator or value in it must change."
	if doubt.Reversed {
		fault, remedy = "tests the opposite of what it should", "Reverse one comparison, or add or remove one negation."
	}
	return draft{
		Excerpt: e, code: code, until: "\n\n", room: len(doubt.Line),
		question: codeBlock("", doubt.Around) +
			fmt.Sprintf("This line %s:\n%s\n\n%s Reply with the changed line alone.", fault, doubt.Line, remedy),
		variants: func(answer string) []string { return doubt.Variants(code, answer) },
	}
}

func codeBlock(file, code string) string {
	return "\n\nThe code:\n```" + strings.TrimPrefix(path.Ext(file), ".") + "\n" + code + "\n```\n\n"
}

func (m *Mission) askPart(ctx context.Context, question mission.Split) (string, error) {
	answers, err := m.RunParts(ctx, 1, []mission.Split{question}, nil)
	return answers[0], err
}

// isStuck is true of a question that the model cannot answer. That need not end the
// mission: if a budget is the cause, it stops the next request too.
func isStuck(err error) bool {
	halt, ok := errors.AsType[*Halt](err)
	return ok && halt.Status == mission.Stuck
}

func editCall(file, before, after string) model.Call {
	arguments, _ := json.Marshal(struct { // strings always encode
		Path      string `json:"path"`
		OldString string `json:"old_string"`
		NewString string `json:"new_string"`
	}{file, before, after})
	return model.Call{ID: "draft", Name: toolset.EditFile, Arguments: string(arguments)}
}

// changesOf returns what an edit would change, or nil if it cannot be a draft. A draft runs before
// it is written, so nobody must have to approve it. And a search would soon find a test to weaken.
func (m *Mission) changesOf(ctx context.Context, edit model.Call) change.Set {
	m.Env.Blobs = m.Contents(ctx)
	a := &attempt{Mission: m, call: edit}
	if a.prepare(ctx) != nil || a.action() != policy.Allow || a.prepared.AskAboutChanges {
		return nil
	}
	proposed, err := a.prepared.Run(ctx)
	if err != nil || m.Env.Workspace.KeepOriginals(proposed.Set, m.Env.Blobs) != nil {
		return nil // The tools will meet that too, and say why.
	}
	if len(m.heldRule(ctx).Sort(proposed.Set).Edited) > 0 {
		return nil
	}
	return proposed.Set
}

// passesWith runs the checks as if the edit had been made.
func (m *Mission) passesWith(ctx context.Context, edit model.Call) (bool, error) {
	set := m.changesOf(ctx, edit)
	if set == nil {
		return false, ctx.Err()
	}
	for i, line := range m.Spec.Landing.Checks {
		check, err := m.runCheck(ctx, line, set, m.State.FirstChecks[i].Patience())
		if err != nil {
			return false, err
		}
		check.Stage = mission.WithDraft
		if err := m.record(ctx, check); err != nil || !check.Passed {
			return false, err
		}
	}
	return true, nil
}

// adopt makes a draft the model's first reply. That also ends the mission, if the model says that the task asks no more.
func (m *Mission) adopt(ctx context.Context, e suspect.Excerpt, edit model.Call) error {
	report := "Mended " + e.Title() + "."
	answer, err := m.askPart(ctx, mission.Split{
		Part: "draft-status", System: `Reply with JSON: {"done": true} or {"done": false}.`,
		Text: "The task:" + mission.Quote("the user", m.Spec.Task) + "\n\nSo far: " + report +
			" The tests that failed pass now.\n\nIs all of the task done?",
		Schema: json.RawMessage(`{"type":"object","additionalProperties":false,"required":["done"],` +
			`"properties":{"done":{"type":"boolean"}}}`),
	})
	if err != nil && !isStuck(err) {
		return err
	}
	calls := []model.Call{edit}
	if gjson.Get(answer, "done").Bool() {
		arguments, _ := json.Marshal(map[string]string{"status": string(mission.Landed), "report": report}) // as above
		calls = append(calls, model.Call{ID: "draft-status", Name: toolset.MissionFinish, Arguments: string(arguments)})
	}
	return m.record(ctx, &mission.Drafted{Calls: calls})
}
