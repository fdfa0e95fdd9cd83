package policy

import (
	"slices"

	"contenox/internal/toolset"
)

// AtBest returns the most lenient verdict that any call of a tool could get.
func (e *Envelope) AtBest(set, tool string) Action {
	best := Allow
	for _, l := range e.layers {
		if action := l.atBest(set, tool); action.stricterThan(best) {
			best = action
		}
	}
	return best
}

func (l *layer) atBest(set, tool string) Action {
	// With no arguments, a call can only get the verdict of a rule without conditions, or the default.
	rest := layer{document: l.document, name: l.name}
	rest.Rules = slices.DeleteFunc(slices.Clone(l.Rules), func(r rule) bool { return len(r.When) > 0 })
	verdict, last := rest.firstMatch(Call{Toolset: set, Tool: tool})
	best := verdict.Action
	for _, r := range l.Rules {
		reached := last == nil || r.number < last.number
		if reached && r.selects(set, tool) != no && best.stricterThan(r.Action) {
			best = r.Action
		}
	}
	return best
}

// Writable returns the verdict on writing an ordinary file, and the paths that
// rules single out as free to write.
func (e *Envelope) Writable() (usual Action, free []string) {
	decide := func(file string) Action {
		call := Call{Toolset: toolset.Files, Tool: toolset.WriteFile, Args: map[string]any{"path": file, "content": ""}}
		// These are no real files. To look for their other names would make the first request wait for a walk.
		return e.decideName(withFile(call)).Action
	}
	for _, r := range e.layers[0].Rules {
		if r.Action != Allow || !r.onPathAlone() || r.selects(toolset.Files, toolset.WriteFile) != yes {
			continue
		}
		// A glob stands for itself, since it matches its own text.
		if pattern := r.When[0].want; pattern != "" && decide(pattern) == Allow {
			free = append(free, pattern)
		}
	}
	return decide(ordinaryFile), free
}
