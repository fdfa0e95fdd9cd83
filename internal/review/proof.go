package review

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"contenox/internal/engine"
	"contenox/internal/mission"
	"contenox/internal/testfile"
	"contenox/internal/text"
)

const (
	// longestProof is also how long a hang takes to show.
	longestProof = 3 * time.Minute
	// mostProofs is how many are run for one answer.
	mostProofs = 10
)

// What became of a proof.
const (
	proved    = "proved: it fails on the branch and passes on the base"
	passes    = "it passes on the branch"
	failsBoth = "it fails on the base too"
	wavers    = "it does not fail every time"
	unrelated = "it fails without the change to that file too"
	notRun    = "not run"
)

type trial struct {
	Result string `json:"result"`
	Output string `json:"output,omitempty"`
	// Instead is a command that may show what this one could not.
	Instead string `json:"instead,omitempty"`
}

// exitNotFound is the shell's, for a program that it cannot find.
const exitNotFound = 127

// prove runs the findings' proofs. One that passes on the branch speaks against its
// finding. The model is sent back once for that, and then the finding is dropped.
func (j *job) prove(ctx context.Context, m *engine.Mission, findings []Finding) (kept []Finding, _ error) {
	var disproved []string
	tried := 0
	for _, f := range findings {
		if f.Proof == "" || !j.Proofs || tried == mostProofs {
			kept = append(kept, f)
			continue
		}
		tried++
		t, err := j.tryBest(ctx, m, &f)
		if err != nil {
			return nil, err
		}
		if t.Result == passes {
			disproved = append(disproved, fmt.Sprintf("%s (it printed: %s)", f.where(), text.Line(t.Output, 200)))
			continue
		}
		if f.Proved = t.Result == proved; f.Proved {
			f.Output = t.Output
		}
		kept = append(kept, f)
	}
	if disproved != nil && m.State.Objections[engine.CauseOutput] == 0 {
		return nil, fmt.Errorf("a proof must fail on the new code, and these exit 0, so mend or leave out the proof, "+
			"or withdraw the finding: %s", strings.Join(disproved, "; "))
	}
	return kept, nil
}

// tryBest tries a finding's proof and, if that shows nothing, what the runner can offer in its place: the project's
// tests, and then the one test that the branch breaks. Such a command counts, and becomes the proof, only if it proves.
func (j *job) tryBest(ctx context.Context, m *engine.Mission, f *Finding) (trial, error) {
	const mostCommands = 3
	var trials []trial
	for proof := f.Proof; proof != "" && len(trials) < mostCommands; {
		t, err := j.try(ctx, m, proof)
		if err == nil && t.Result == proved {
			t, err = j.attribute(ctx, m, f.File, proof, t)
		}
		if err != nil {
			return t, err
		}
		if t.Result == proved {
			f.Proof = proof
			return t, nil
		}
		trials = append(trials, t)
		proof = t.Instead
	}
	return trials[0], nil
}

// once returns a trial's result, which it journals, so that a resume does not run it again.
func once(ctx context.Context, m *engine.Mission, about string, run func() (trial, error)) (t trial, _ error) {
	note := "proof " + shortID(about)
	if earlier, ok := m.State.Notes[note]; ok {
		err := json.Unmarshal(earlier.Data, &t)
		return t, err
	}
	t, err := run()
	if ctx.Err() != nil {
		return t, ctx.Err()
	}
	if err != nil {
		t.Result = notRun + ": " + err.Error()
	}
	return t, m.Note(ctx, note, text.Line(about, 160)+": "+t.Result, t, nil)
}

// try tells whether a proof shows the branch to behave otherwise than the base.
func (j *job) try(ctx context.Context, m *engine.Mission, proof string) (trial, error) {
	return once(ctx, m, "`"+proof+"`", func() (trial, error) { return j.run(ctx, m, proof) })
}

// attribute keeps one failing test suite from proving every finding. A proof is not about a
// file if it passes with only that file's change, and fails with all the changes but that one.
// Where the changes need each other, neither can be shown, and the proof holds.
func (j *job) attribute(ctx context.Context, m *engine.Mission, file, proof string, shown trial) (trial, error) {
	file = strings.TrimPrefix(file, openSource(m, j).folder)
	if len(j.Changed) < 2 || !slices.Contains(j.Changed, file) {
		return shown, nil
	}
	return once(ctx, m, "for "+file+", `"+proof+"`", func() (trial, error) {
		alone, err := m.Try(ctx, proof, engine.Version{Commit: j.Scope.Base, File: file, FileCommit: j.Tip}, longestProof)
		if err != nil || !alone.Passed {
			return shown, err
		}
		without, err := m.Try(ctx, proof, engine.Version{Commit: j.Tip, File: file, FileCommit: j.Scope.Base}, longestProof)
		if err != nil || without.Passed {
			return shown, err
		}
		return trial{Result: unrelated}, nil
	})
}

func (j *job) run(ctx context.Context, m *engine.Mission, proof string) (trial, error) {
	branch := engine.Version{Commit: j.Tip}
	onBranch, err := m.Try(ctx, proof, branch, longestProof)
	if err != nil {
		return trial{}, err
	}
	// The output is for others to read, to whom this machine's folders and the sandbox's hints mean nothing.
	output := strings.ReplaceAll(strings.TrimSuffix(onBranch.Output, onBranch.Hint), m.Env.Workspace.Root+"/", "")
	if len(output) > longestOutput {
		output = text.Head(output, longestOutput/3) + "\n[…]\n" + text.Tail(output, longestOutput/2)
	}
	if onBranch.Passed {
		return trial{Result: passes, Output: output}, nil
	}
	if err := j.vetProof(proof); err != nil {
		return trial{Result: "it shows nothing: " + err.Error(), Instead: j.Tests}, nil
	}
	if onBranch.TimedOut {
		output += fmt.Sprintf("\n[stopped after %s]", longestProof)
	}
	onBase, err := m.Try(ctx, proof, engine.Version{Commit: j.Scope.Base}, longestProof)
	if err != nil {
		return trial{}, err
	}
	if !onBase.Passed {
		t := trial{Result: failsBoth + ": " + lastWords(onBase)}
		if proof == j.Tests {
			// One test that needs the network is enough to fail a suite on both sides.
			t.Instead = testfile.NewFailure(proof, onBase.Output, onBranch.Output)
		} else if onBase.Exit == exitNotFound {
			// It names a program that is not installed, or is a sentence and no command.
			t.Instead = j.Tests
		}
		return t, nil
	}
	// A test that fails by chance, or a first build that ran out of time, would have come this far.
	again, err := m.Try(ctx, proof, branch, longestProof)
	if err != nil || again.Passed {
		return trial{Result: wavers}, err
	}
	return trial{Result: proved, Output: strings.TrimSpace(output)}, nil
}

// lastWords returns the end of a failed command's output, which most often names what is missing.
func lastWords(c *mission.Checked) string {
	return text.Line(text.Tail(strings.TrimSuffix(c.Output, c.Hint), 200), 200)
}
