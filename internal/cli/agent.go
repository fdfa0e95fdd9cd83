package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contenox/internal/agent"
	"contenox/internal/runner"
	"contenox/internal/text"
	"contenox/internal/view"
)

func (a *app) agentCommand() *cobra.Command {
	var ref string
	list := a.viewer("list", "List the agents, with their source and real tools", func(ctx context.Context, _ []string) (any, func(io.Writer) error, error) {
		c, err := a.catalog(ctx, ref)
		if err != nil {
			return nil, nil, err
		}
		agents, problems := agent.List(c.Agents)
		for _, problem := range problems {
			a.say("broken: %s", problem)
		}
		if i := slices.IndexFunc(agents, func(d *agent.Agent) bool { return d.Name == runner.StepExecutor }); i >= 0 {
			if agents[i], err = a.runner.AgentOrExecutor(ctx, c, runner.StepExecutor); err != nil {
				a.say("broken: %s", err)
				agents = slices.Delete(agents, i, i+1)
			}
		}
		views := make([]agentView, len(agents))
		for i, declared := range agents {
			views[i] = viewAgent(declared)
		}
		return views, table("NAME SOURCE TOOLS", agents, func(d *agent.Agent) []string {
			return []string{d.Name, d.Source, briefToolList(d)}
		}), nil
	})
	show := a.viewer("show NAME", "Show one agent", func(ctx context.Context, args []string) (any, func(io.Writer) error, error) {
		c, err := a.catalog(ctx, ref)
		if err != nil {
			return nil, nil, err
		}
		declared, err := a.runner.AgentOrExecutor(ctx, c, args[0])
		if err != nil {
			return nil, nil, err
		}
		v := viewAgent(declared)
		v.Prompt = declared.Prompt
		return v, plain(describeAgent(declared)), nil
	})
	show.ValidArgsFunction = a.completeAgents
	cmd := group("agent", "See the declared agents", groupSetUp, list, show)
	cmd.PersistentFlags().StringVar(&ref, "config-ref", "", "read the workspace's agents from this git ref")
	return cmd
}

type agentView struct {
	Name           string              `json:"name"`
	Description    string              `json:"description"`
	Source         string              `json:"source"`
	Tools          []string            `json:"tools"`
	AllTools       bool                `json:"all_tools"`
	Model          string              `json:"model,omitempty"`
	Effort         string              `json:"effort,omitempty"`
	Posture        string              `json:"posture,omitempty"`
	MaxTurns       int                 `json:"max_turns,omitempty"`
	Context        []agent.ContextCall `json:"context,omitempty"`
	Check          string              `json:"check,omitempty"`
	Protect        []string            `json:"protect,omitempty"`
	AllowTestEdits bool                `json:"allow_test_edits,omitempty"`
	Attempts       int                 `json:"attempts,omitempty"`
	Escalate       string              `json:"escalate,omitempty"`
	Form           string              `json:"form,omitempty"`
	Output         json.RawMessage     `json:"output,omitempty"`
	Require        []string            `json:"require,omitempty"`
	On             []agent.Trigger     `json:"on,omitempty"`
	Warnings       []string            `json:"warnings"`
	Prompt         string              `json:"prompt,omitempty"`
}

func viewAgent(d *agent.Agent) agentView {
	return agentView{
		Name: d.Name, Description: d.Description, Source: d.Source, Warnings: view.List(d.Warnings),
		Tools: view.List(d.Tools), AllTools: d.AllTools, Posture: d.Posture, Context: d.Context, On: d.On,
		Model: d.Model, Effort: d.Effort, MaxTurns: d.MaxTurns, Attempts: d.Attempts, Escalate: d.Escalate,
		Check: d.Check, Protect: d.Protect, AllowTestEdits: d.AllowTestEdits, Require: d.Require,
		Output: d.Output, Form: d.Form,
	}
}

func toolList(d *agent.Agent) string {
	if len(d.Tools) == 0 {
		return "none"
	}
	return strings.Join(d.Tools, ", ")
}

// briefToolList fits a table's cell. It counts the git reads where they would
// push out the tools that can change something.
func briefToolList(d *agent.Agent) string {
	others := slices.DeleteFunc(slices.Clone(d.Tools), func(name string) bool { return strings.HasPrefix(name, "git_") })
	if whole := toolList(d); len(whole) <= view.CellWidth || len(others) == len(d.Tools) {
		return whole
	}
	return strings.Join(append(others, text.Count(len(d.Tools)-len(others), "git read")), ", ")
}

func describeAgent(d *agent.Agent) string {
	var f view.Fields
	f.Add("Agent", d.Name)
	f.Add("Source", d.Source)
	f.Add("About", d.Description)
	f.Add("Tools", toolList(d))
	if d.AllTools {
		f.Add("", "and those of every MCP server, since it has no tools line")
	}
	f.Add("Posture", d.Posture)
	f.Add("Model", d.Model)
	f.Add("Effort", d.Effort)
	if d.MaxTurns > 0 {
		f.Add("Turns", fmt.Sprint("at most ", d.MaxTurns))
	}
	for _, call := range d.Context {
		args, _ := json.Marshal(call.Args) // they came from JSON values
		f.Add("Context", call.Tool+": "+string(args))
	}
	f.Add("Check", d.Check)
	f.Add("Protect", strings.Join(d.Protect, ", "))
	if d.AllowTestEdits {
		f.Add("Tests", "may be edited")
	}
	if d.Attempts > 0 {
		f.Add("Attempts", fmt.Sprint(d.Attempts))
	}
	f.Add("Escalate", d.Escalate)
	f.Add("Require", strings.Join(d.Require, ", "))
	for _, trigger := range d.On {
		f.Add("On", trigger.String())
	}
	f.Add("Output", cmp.Or(d.Form, string(d.Output)))
	for _, warning := range d.Warnings {
		f.Add("Warning", warning)
	}
	f.Section("Prompt", d.Prompt)
	return f.String()
}

func (a *app) completeAgents(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.catalog(cmd.Context(), ""); err == nil && len(args) == 0 {
		agents, _ := agent.List(c.Agents)
		for _, declared := range agents {
			names = append(names, declared.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
