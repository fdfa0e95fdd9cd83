package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contenox/internal/policy"
	"contenox/internal/sandbox"
	"contenox/internal/toolset"
)

// Reach is all that an agent can do under an envelope.
type Reach struct {
	Agent    string        `json:"agent"`
	Envelope string        `json:"envelope"`
	Budget   policy.Limits `json:"budget"`
	// Sandbox is the tier, for an agent that has a shell.
	Sandbox string  `json:"sandbox,omitempty"`
	Powers  []Power `json:"powers"`
	// Notes and Warnings are for a person.
	Notes    []string `json:"notes"`
	Warnings []string `json:"warnings"`
}

// Power is the verdict on some calls of a tool. Of a tool's powers, the first that applies decides.
type Power struct {
	Tool string `json:"tool"`
	policy.Case
}

func (r *Reach) add(tool string, cases ...policy.Case) {
	for _, c := range cases {
		r.Powers = append(r.Powers, Power{tool, c})
	}
}

// Reach takes the declaration, the envelope, the floor and this machine's sandbox together.
func (x *Explainer) Reach(ctx context.Context) *Reach {
	envelope := x.rehearsal.Env.Envelope
	r := &Reach{
		Agent: x.Agent.Name, Envelope: x.envelope.Name, Budget: envelope.Limits(),
		Powers: []Power{}, Warnings: []string{},
	}
	for _, name := range x.Agent.Tools {
		x.addTool(ctx, r, name)
	}
	for _, server := range grantedTo(x.Agent, x.servers) {
		for _, t := range server.Tools {
			var takes struct{ Properties map[string]any }
			_ = json.Unmarshal(t.Schema, &takes) // without properties, no condition can hold
			call := policy.Call{Toolset: server.Name, Tool: t.Name}
			r.add(server.Name+"."+t.Name, envelope.Cases(call, slices.Collect(maps.Keys(takes.Properties)))...)
		}
	}
	for _, bound := range envelope.Bounds() {
		r.Notes = append(r.Notes, fmt.Sprintf("It is also bound by %s: the stricter answer wins.", bound))
	}
	r.Notes = append(r.Notes,
		"Secret-looking files, such as .env, at least ask unless an allow rule names them.",
		"No envelope reaches outside the workspace, or writes to .git, .contenox, .claude/agents or .github/agents.")
	for _, warning := range x.Agent.Warnings {
		r.Warnings = append(r.Warnings, x.Agent.Source+": "+warning)
	}
	for _, finding := range policy.Vet(x.envelope) {
		r.Warnings = append(r.Warnings, finding.Error())
	}
	return r
}

// addTool adds a tool as the declaration names it.
func (x *Explainer) addTool(ctx context.Context, r *Reach, name string) {
	if server, _, isMCP := strings.Cut(name, "."); isMCP {
		if !slices.ContainsFunc(x.servers, func(s MCPServer) bool { return s.Name == server }) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s grants nothing here: no MCP server %q has been added", name, server))
		}
		return
	}
	switch verdict := x.withheld(name); {
	case verdict != nil:
		r.add(name, policy.Case{Verdict: *verdict})
	case toolset.Can(name, toolset.Runs):
		x.addShell(ctx, r)
	case !toolset.Can(name, toolset.Asks):
		r.add(name, x.rehearsal.Env.Envelope.Cases(policy.BareCall(name))...)
	}
}

// addShell takes the shell as three tools, since the sandbox sets them apart.
func (x *Explainer) addShell(ctx context.Context, r *Reach) {
	r.Sandbox = x.rehearsal.Env.Sandbox.Probe(ctx).Name
	r.add(toolset.LocalShell+" (read-only)", x.shellCases(ctx, sandbox.Command{})...)
	writing := x.shellCases(ctx, sandbox.Command{Write: true})
	r.add(toolset.LocalShell+" (write)", writing...)
	r.add(toolset.LocalShell+" (network)", x.shellCases(ctx, sandbox.Command{Network: true})...)
	if slices.ContainsFunc(writing, func(c policy.Case) bool { return c.Action == policy.Allow }) {
		r.Notes = append(r.Notes,
			"A command that is allowed to write gets a writable workspace even when the model does not ask for one.")
	}
}

// shellCases gives the verdicts on all commands that ask for what c does.
func (x *Explainer) shellCases(ctx context.Context, c sandbox.Command) []policy.Case {
	env := x.rehearsal.Env
	unconfined := env.Sandbox.Unconfined(ctx)
	switch {
	case c.Write && !env.CanWrite:
		return []policy.Case{{Verdict: x.undeclared("the shell keeps no changes unless the agent has Write or Edit")}}
	case unconfined != "" && !env.CanWrite:
		return []policy.Case{{Verdict: policy.Verdict{Action: policy.Deny, Rule: policy.BySandbox, Note: unconfined}}}
	}
	call, keys := policy.BareCall(toolset.LocalShell)
	call.Args = map[string]any{"write": c.Write, "network": c.Network}
	if unconfined == "" && c.Network && env.Envelope.ListsHosts() {
		unconfined = env.Sandbox.CannotLimitHosts(ctx)
	}
	cases := env.Envelope.Cases(call, keys)
	for i := range cases {
		cases[i].Verdict = cases[i].Confined(unconfined)
	}
	return cases
}
