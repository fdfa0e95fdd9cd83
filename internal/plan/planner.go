package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"contenox/internal/agent"
	"contenox/internal/answer"
	"contenox/internal/engine"
	"contenox/internal/mission"
	"contenox/internal/secret"
	"contenox/internal/store"
	"contenox/internal/testfile"
	"contenox/internal/text"
	"contenox/internal/tool"
	"contenox/internal/toolset"
	"contenox/internal/workspace"
)

const (
	plannerAttachment = "planner"
	submitTool        = "submit_plan"
)

// drafting is what a planner's mission carries, so that any process can store its plan.
type drafting struct {
	Plan string `json:"plan"`
	// Revises is set when the plan exists already. Otherwise Goal and Input are those of the new one.
	Revises bool   `json:"revises,omitempty"`
	Goal    string `json:"goal,omitempty"`
	Input   string `json:"input,omitempty"`
}

// Draft makes a planner's brief, whose task is the goal, into one that stores a new plan, and returns the plan's id.
func Draft(e *engine.Engine, b *engine.Brief) (string, error) {
	if len(b.Input) > MaxInput {
		return "", fmt.Errorf("the piped input is over the limit of %d MiB; put it in a file in the workspace, and name that in the goal", MaxInput>>20)
	}
	clean := func(s string) string { return secret.Redact(tidy(strings.ToValidUTF8(s, "\uFFFD")), e.Secrets) }
	d := drafting{Plan: mission.NewID(), Goal: clean(b.Task), Input: clean(b.Input)}
	return d.Plan, d.equip(b)
}

// Redraft makes a planner's brief into one that replaces the unfinished steps of p.
func Redraft(b *engine.Brief, p *store.Plan, hint string) error {
	var finished, rest strings.Builder
	for _, step := range p.Steps {
		switch step.Status() {
		case store.StepRunning:
			return errRunning(step)
		case store.StepCompleted:
			fmt.Fprintf(&finished, "- %s: %s\n", step.Title, text.Line(step.Attempt.Report, 400))
		case store.StepSkipped:
			fmt.Fprintf(&finished, "- %s: skipped by the user, so leave it out\n", step.Title)
		default:
			old, _ := json.Marshal(draftStep{Title: step.Title, Detail: step.Detail, Check: step.Check, Dir: step.Dir}) // strings cannot fail
			fmt.Fprintf(&rest, "- %s: %s %s\n", step.Status(), old, cmp.Or(step.Broken, step.Attempt.Reason))
		}
	}
	if rest.Len() == 0 && hint == "" {
		return fmt.Errorf("every step of plan %s is finished; to add more, say what with `contenox plan replan HINT`", p.ID)
	}
	b.Task = "Revise the plan for this goal: " + p.Goal + "\n\nLook at the workspace as it is now. The finished steps are kept: " +
		"submit only what remains to be done, which replaces the unfinished ones. Number your steps from 1."
	if hint != "" {
		b.Task += "\n\nThe user's hint: " + hint
	}
	// As input, a long plan is cut to the window and can be paged.
	b.Input = strings.TrimSpace(fmt.Sprintf("Finished steps:\n%s\nUnfinished steps:\n%s\n%s", &finished, &rest, p.Input))
	return drafting{Plan: p.ID, Revises: true}.equip(b)
}

// equip leaves a planner no way to write, whatever its declaration grants.
func (d drafting) equip(b *engine.Brief) error {
	b.Withhold(toolset.Names(toolset.Writes)...)
	b.Withhold(toolset.MissionPlan)
	b.Landing = mission.Landing{Checks: b.Landing.Checks, Form: agent.FormPlan}
	b.Prompt += "\n\n" + sandboxLimits
	return b.Attach(plannerAttachment, d)
}

type submission struct {
	Steps []draftStep `json:"steps"`
}

type draftStep struct {
	Title   string `json:"title"`
	Detail  string `json:"detail,omitempty" jsonschema:"What to do, in which files, and what done means"`
	Check   string `json:"check,omitempty" jsonschema:"Shell command, run from the workspace root, that exits 0 only once the step is done"`
	Dir     string `json:"dir,omitempty" jsonschema:"The only folder that the step can write in. Default: the whole workspace"`
	Needs   []int  `json:"needs,omitzero" jsonschema:"Steps that must finish first, counted from 1. Default: the step before; [] for none"`
	Network bool   `json:"network,omitempty" jsonschema:"The step cannot be done offline"`
	Writes  *bool  `json:"writes,omitempty" jsonschema:"false for a step that changes no file. Default: true"`
}

// UnmarshalJSON refuses unknown keys, since a misspelt check or dir would quietly drop a safeguard.
func (d *draftStep) UnmarshalJSON(data []byte) error {
	type step draftStep
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*step)(d)); err != nil {
		return fmt.Errorf("%w; a step is an object with title, detail, check, dir, needs (a list of numbers), network and writes", err)
	}
	return nil
}

// steps returns the submitted steps, numbered from 1 and vetted.
func (s submission) steps(files *workspace.Workspace) ([]*store.Step, error) {
	steps := make([]*store.Step, len(s.Steps))
	for i, d := range s.Steps {
		steps[i] = &store.Step{N: i + 1, Title: d.Title, Detail: d.Detail, Check: d.Check, Dir: d.Dir, Needs: d.Needs, Network: d.Network}
		if program := missingProgram(d.Check); program != "" {
			return nil, fmt.Errorf("step %d: its check runs %s, which is not installed", i+1, text.Line(program, 100))
		}
		steps[i].OnlyLooks = d.Writes != nil && !*d.Writes
		if d.Needs == nil && i > 0 {
			steps[i].Needs = []int{i}
		}
	}
	return steps, vet(steps, files)
}

// plainPlan is the schema of a final reply: steps that run one after another. It leaves
// out the keys that a small model fills in wrongly, which submit_plan still takes.
func plainPlan(mostSteps int, keys, properties string) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"required":["steps"],"properties":{`+
		`"steps":{"type":"array","minItems":1,"maxItems":%d,"items":{`+
		`"type":"object","additionalProperties":false,"required":[%s],"properties":{%s}}}}}`, mostSteps, keys, properties)
}

func openPlan() json.RawMessage {
	return plainPlan(30, `"title","detail","check"`, `"title":{"type":"string"},"detail":{"type":"string"},"check":{"type":"string"}`)
}

// narrowPlan is for a model without tool calls, which writes sentences where a command belongs,
// and may never stop. Its steps are checked by the project's tests, or not at all.
func narrowPlan(tests string) json.RawMessage {
	keys, properties := `"title","detail"`, `"title":{"type":"string","maxLength":100},"detail":{"type":"string","maxLength":500}`
	if tests != "" {
		check, _ := json.Marshal(map[string]any{"type": "string", "enum": []string{tests}}) // strings cannot fail
		keys, properties = keys+`,"check"`, properties+`,"check":`+string(check)
	}
	return plainPlan(6, keys, properties)
}

// Form takes a plan from a call of submit_plan, or from a final reply with the same arguments.
func Form() engine.Form {
	prepare := func(_ context.Context, m *engine.Mission, _ *engine.Brief) error {
		m.Spec.ReplySchema, m.Spec.Closing = openPlan(), "Now plan the goal."
		tests := testfile.Command(os.DirFS(m.Env.Workspace.Root))
		if tests != "" {
			m.Spec.Closing += " The project's tests run with: " + tests
		}
		if m.Spec.Backend.Actions {
			m.Spec.ReplySchema = narrowPlan(tests)
		}
		return nil
	}
	read := func(_ context.Context, m *engine.Mission, reply string) (string, error) {
		var d drafting
		if _, err := m.Spec.Attached(plannerAttachment, &d); err != nil {
			return "", err
		}
		steps, err := stepsIn(reply, m.Env.Workspace)
		return fmt.Sprintf("Planned %s; see `contenox plan show %s`.", text.Count(len(steps), "step"), d.Plan), err
	}
	return engine.Form{Prepare: prepare, Read: read}
}

func stepsIn(reply string, files *workspace.Workspace) ([]*store.Step, error) {
	taken, err := answer.Take(json.RawMessage(`{"type":"object","required":["steps"]}`), reply)
	if err != nil {
		return nil, fmt.Errorf("prose is no plan; give the steps as JSON, or call %s: %w", submitTool, err)
	}
	var given submission
	if err := json.Unmarshal([]byte(taken), &given); err != nil {
		return nil, fmt.Errorf("the plan is invalid: %w", err)
	}
	steps, err := given.steps(files)
	if err != nil {
		return nil, fmt.Errorf("the plan is invalid: %w", err)
	}
	return steps, nil
}

func submitPlan() tool.Tool {
	prepare := func(_ context.Context, env *tool.Env, args submission) (*tool.Prepared, error) {
		steps, err := args.steps(env.Workspace)
		if err != nil {
			return nil, &tool.BadArguments{Reason: fmt.Sprintf("the plan is invalid: %v\nCall %s again with the whole plan.", err, submitTool)}
		}
		plan, err := json.Marshal(args)
		result := tool.Result{Text: "Received.", Proposal: &mission.Proposal{Report: string(plan)}}
		for _, step := range steps {
			result.Plan = append(result.Plan, step.Title)
		}
		return tool.Ready(submitTool+" "+text.Count(len(steps), "step"), result), err
	}
	return tool.Define(submitTool, "Submit a plan whose steps need more than a title, a detail and a check. It ends the mission.", prepare)
}

func (d drafting) extension(e *engine.Engine, m *engine.Mission) *engine.Extension {
	return &engine.Extension{
		Tools: []tool.Tool{submitPlan()},
		Land:  func(ctx context.Context, _ string) error { return d.store(ctx, e, m) },
	}
}

func (d drafting) store(ctx context.Context, e *engine.Engine, m *engine.Mission) error {
	steps, err := stepsIn(m.State.Proposal.Report, m.Env.Workspace)
	if err != nil {
		return &engine.Halt{Status: mission.Stuck, Reason: err.Error()}
	}
	if !d.Revises {
		return e.Store.CreatePlan(ctx, &store.Plan{ID: d.Plan, Workspace: m.Env.Workspace.Root, Goal: d.Goal, Input: d.Input, Planner: m.ID, Steps: steps})
	}
	return change(ctx, e, d.Plan, func(p *store.Plan) error {
		if p.Planner != m.ID {
			p.Planner, p.Steps = m.ID, revised(p.Steps, steps)
		}
		return nil
	})
}

// revised keeps the finished steps under their numbers, and puts fresh, which counts from 1, after them.
func revised(old, fresh []*store.Step) []*store.Step {
	steps := slices.DeleteFunc(slices.Clone(old), func(step *store.Step) bool { return !step.Finished() })
	kept, last := map[int]bool{}, 0
	for _, step := range steps {
		kept[step.N], last = true, max(last, step.N)
	}
	for _, step := range steps {
		step.Needs = slices.DeleteFunc(step.Needs, func(n int) bool { return !kept[n] })
	}
	for _, step := range fresh {
		moved := *step
		moved.N, moved.Needs = step.N+last, nil
		for _, n := range step.Needs {
			moved.Needs = append(moved.Needs, n+last)
		}
		steps = append(steps, &moved)
	}
	return steps
}
