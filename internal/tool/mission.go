package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"contenox/internal/mission"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

// The tools that the runner adds by itself. None of them is gated.
var (
	finishTool = Define(toolset.MissionFinish, "End the mission.", prepareFinish)
	planTool   = Define(toolset.MissionPlan, "Record your plan.", preparePlan)
	askTool    = Define(toolset.MissionAsk, "Ask a person. The answer can take days.", prepareAsk)
)

// Ready is a call whose result is known once it is prepared.
func Ready(summary string, result Result) *Prepared {
	return &Prepared{Summary: summary, Run: func(context.Context) (Result, error) { return result, nil }}
}

type finishArgs struct {
	Status string `json:"status" jsonschema:"landed if done, unchanged if no file needed to change, stuck if it cannot be done"`
	Report report `json:"report,omitempty"`
}

// report takes any JSON value as its text, since a model that is told to report in JSON often leaves it unquoted.
type report string

func (r *report) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(r))
	}
	*r = report(data)
	return nil
}

func prepareFinish(_ context.Context, _ *Env, args finishArgs) (*Prepared, error) {
	proposal, known := mission.ProposalOf(args.Status)
	if !known {
		return nil, &BadArguments{fmt.Sprintf("status is landed, unchanged or stuck, not %q", args.Status)}
	}
	proposal.Report = string(args.Report)
	summary := toolset.MissionFinish + " " + strings.ToLower(strings.TrimSpace(args.Status))
	return Ready(summary, Result{Text: "Received.", Proposal: &proposal}), nil
}

type planArgs struct {
	Steps []string `json:"steps"`
}

func preparePlan(_ context.Context, _ *Env, args planArgs) (*Prepared, error) {
	return Ready(toolset.MissionPlan+" "+text.Count(len(args.Steps), "step"), Result{Text: "Recorded.", Plan: args.Steps}), nil
}

type askArgs struct {
	Question string `json:"question"`
}

func prepareAsk(_ context.Context, _ *Env, args askArgs) (*Prepared, error) {
	if strings.TrimSpace(args.Question) == "" {
		return nil, errors.New("the question is empty")
	}
	return &Prepared{Summary: toolset.MissionAsk + " " + args.Question, Question: args.Question}, nil
}
