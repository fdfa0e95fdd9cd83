package engine

import (
	"slices"
	"strings"

	"contenox/internal/agent"
	"contenox/internal/policy"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// mendingTools are enough to make a check pass. The shell does what the others would.
var mendingTools = []string{toolset.ReadFile, toolset.Grep, toolset.EditFile, toolset.WriteFile, toolset.LocalShell}

// historyTools are named after the git commands that do as well, where the shell may run those.
// The shell's `git status` does not: it takes a withheld file for changed.
var historyTools = []string{toolset.GitBlame, toolset.GitLog, toolset.GitShow}

// offerTools describes to the model only the granted tools that the job has a use
// for, since each costs tokens on every request and draws a small model astray.
// The others stay granted, as Spec.Spare.
func (m *Mission) offerTools(b *Brief) {
	spec := m.Spec
	granted := slices.Clone(spec.Spare)
	for _, extension := range m.extensions {
		for _, t := range extension.Tools {
			granted = append(granted, t.Describe().Name)
		}
	}
	slices.Sort(granted)
	spec.Spare = nil
	for _, name := range slices.Compact(granted) {
		switch {
		case m.tools[name] == nil:
		case m.useful(b, name):
			spec.Tools = append(spec.Tools, m.tools[name].Describe())
		default:
			spec.Spare = append(spec.Spare, name)
		}
	}
	if m.canCut() {
		spec.Tools = append(spec.Tools, m.tools[toolset.ReadMore].Describe())
	}
}

func (m *Mission) useful(b *Brief, name string) bool {
	known, builtIn := toolset.Find(name)
	mending := b.EveryTool && len(m.Spec.Landing.Checks) > 0
	switch {
	case m.form.Next != nil || m.contextSuffices(b):
		return false
	case !builtIn || name == toolset.MissionAsk:
		return true
	case name == toolset.MissionFinish:
		// A form's answer is itself the way to finish.
		return m.Spec.Landing.Form == ""
	case name == toolset.MissionPlan:
		return b.EveryTool && !mending && m.Spec.Landing.Form == ""
	case m.neverRuns(known):
		return false
	case mending && known.Can&toolset.Delivers == 0:
		shell, _ := toolset.Find(toolset.LocalShell)
		return slices.Contains(mendingTools, name) || m.tools[shell.Name] == nil || m.neverRuns(shell)
	case b.EveryTool && slices.Contains(historyTools, name):
		return m.tools[toolset.LocalShell] == nil || !tool.RunsUnasked(m.Env, strings.ReplaceAll(name, "_", " "))
	}
	return true
}

// contextSuffices reports whether the job is to put in a form what its context
// has read, with no other tool granted that could bring more.
func (m *Mission) contextSuffices(b *Brief) bool {
	if m.Spec.Landing.Form == "" || len(m.Spec.Context) == 0 {
		return false
	}
	for name := range m.tools {
		known, _ := toolset.Find(name)
		called := slices.ContainsFunc(b.Reads, func(c agent.ContextCall) bool { return c.Tool == name })
		if known.Set != toolset.Mission && !called {
			return false
		}
	}
	// A reviewer has to fetch what did not fit.
	return !m.Spec.Landing.RequireCoverage
}

// neverRuns reports whether every call of a tool would be refused.
func (m *Mission) neverRuns(t toolset.Tool) bool {
	return m.Env.Envelope.AtBest(t.Set, t.Name) == policy.Deny
}

// canCut reports whether any offered tool can give a long result.
func (m *Mission) canCut() bool {
	for _, offered := range m.Spec.Tools {
		known, _ := toolset.Find(offered.Name)
		if known.Set != toolset.Mission && known.Can != toolset.Writes {
			return true
		}
	}
	return false
}

// mayCall reports whether the current call may name a tool.
func (m *Mission) mayCall(name string) bool {
	s := m.State
	return m.tools[name] != nil && (s.RunnersCall() || s.Offers(name) || m.form.Next == nil && slices.Contains(m.Spec.Spare, name))
}
