package engine

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

// A requirement is one thing that must hold of the journal before a report lands.
type requirement struct {
	// cause names it in the journal.
	cause string
	// tries is how often the model is sent back for it.
	tries int
	// missing says what is wrong, or "".
	missing func(*Mission) string
	// remedy tells the model what to do about that.
	remedy string
}

// objection is a requirement that is not met.
type objection struct {
	cause         string
	tries         int
	fault, remedy string
}

const orGiveUp = ", or call mission_finish with status stuck."

// ofTheReply lists what makes a reply a report at all.
func ofTheReply() []requirement {
	return []requirement{
		{"length", 2, cutOff, "None of it counts, so do not continue it. " +
			"Send a whole, shorter one; write a long file in several edits."},
		{"empty", 1, emptyReport, "Carry on with the task, or give your report."},
		{"mangled", 2, garbled, "Nothing was run. Make the call again, well formed."},
		{"premature", 3, premature, "Read that result, then report."},
	}
}

// ofTheWork lists what the mission must have done.
func ofTheWork() []requirement {
	return []requirement{
		{"unwritten", 1, writeMissing, "Make that change, if it is allowed. " +
			"Or call mission_finish: with status stuck if it is not done, " +
			"and unchanged only if those were scratch files and the task needs no change."},
		{"write", 1, requiredWrite, "Write it now" + orGiveUp},
		{"undiffed", 1, requiredDiff, "Read the change with git_diff" + orGiveUp},
		{"unread", 1, requiredRead, "Read it with read_file" + orGiveUp},
		{"coverage", 2, requiredCoverage, "Read them with read_more, git_diff or read_file."},
	}
}

// ofTheStatus lists what the status that the model gave must agree with.
func ofTheStatus() []requirement {
	return []requirement{
		{"no-change", 1, landedWithoutChange, "Do the work now. Or call mission_finish: " +
			"with status unchanged if the task needed no change to a file, and stuck if it is not done."},
		{"changed", 1, unchangedWithChange, "Call mission_finish with status landed if that is the work, " +
			"and otherwise take it back."},
	}
}

// firstUnmet returns the objection to the first requirement that does not hold, or nil.
func (m *Mission) firstUnmet(requirements []requirement) *objection {
	for _, r := range requirements {
		if fault := r.missing(m); fault != "" {
			return &objection{r.cause, r.tries, fault, r.remedy}
		}
	}
	return nil
}

func when(holds bool, fault string) string {
	if holds {
		return fault
	}
	return ""
}

func cutOff(m *Mission) string {
	return when(m.State.Stop == model.Length, "the reply was cut off at the output limit (--max-tokens)")
}

// emptyReport lets the changed files speak for a model that gave only its status.
func emptyReport(m *Mission) string {
	s := m.State
	speaks := !s.Prose && len(s.Changed()) > 0
	return when(strings.TrimSpace(s.Proposal.Report) == "" && !speaks, "the report is empty")
}

func garbled(m *Mission) string {
	return when(m.State.Stop == model.Garbled, "the model wrote a tool call as text that cannot be read")
}

func premature(m *Mission) string {
	s := m.State
	return when(!s.Prose && s.Unheeded != "",
		fmt.Sprintf("the report was sent along with `%s`, before its result was known", s.Unheeded))
}

// writeMissing finds a write that did not happen, and that nothing made good.
// A check that failed before the work does so, since it must pass in any case.
func writeMissing(m *Mission) string {
	s := m.State
	if m.Spec.Landing.Form != "" && !m.Env.CanWrite || m.Spec.Landing.Watched || m.checkDecides() {
		return ""
	}
	for _, u := range s.Files.Unwritten {
		immaterial := u.Outcome != mission.Denied && u.Outcome != mission.Conflict && m.allAbsent(u.Paths)
		switch {
		case u.Superseded && (u.Redirected || immaterial && u.ByHand):
			// A person asked for something else, or the path was a slip.
		case !u.ByHand && immaterial && m.standsByUnchanged():
			// They were scratch files.
		case u.Outcome == mission.Denied:
			return fmt.Sprintf("`%s` was denied, and nothing made that good", u.Summary)
		case u.Outcome == mission.Conflict:
			return fmt.Sprintf("`%s` conflicted with someone else's change, and nothing made that good", u.Summary)
		case u.ByHand:
			return fmt.Sprintf("`%s` failed, and nothing made that good", u.Summary)
		default:
			return fmt.Sprintf("what `%s` did to %s was not kept, and nothing made that good", u.Summary, text.Some(u.Paths, 5))
		}
	}
	return ""
}

// standsByUnchanged reports whether the model says that no file needed to change, having been told what was not written.
func (m *Mission) standsByUnchanged() bool {
	s := m.State
	return s.Proposal.Unchanged && len(s.Changed()) == 0 && s.Objections["unwritten"] > 0
}

func (m *Mission) allAbsent(paths []string) bool { return !slices.ContainsFunc(paths, m.present) }

func (m *Mission) present(rel string) bool {
	_, err := os.Lstat(filepath.Join(m.Env.Workspace.Root, rel))
	return err == nil
}

func requiredWrite(m *Mission) string {
	s, rule := m.State, m.Spec.Landing
	if !rule.RequireWrite && !rule.MustChange || s.Lead.Open {
		return ""
	}
	return when(len(s.Changed()) == 0,
		"this agent must write a file that git does not ignore, and none was written with any change to its text")
}

func requiredDiff(m *Mission) string {
	s, rule := m.State, m.Spec.Landing
	return when(rule.RequireCoverage && !s.Coverage.Diffed || rule.RequireDiff && s.Coverage.Empty(),
		"no changed file was read, for want of a diff that has one")
}

// requiredRead is not met by some other file, where the one that the task names is not there.
func requiredRead(m *Mission) string {
	s := m.State
	if piped := m.Spec.Opening != m.Spec.Task; !m.Spec.Landing.RequireRead || piped {
		return ""
	}
	seen := s.Files.Seen()
	for _, call := range m.Spec.Context {
		wanted := gjson.Get(call.Arguments, "path").Str
		alike := func(file string) bool { return path.Base(file) == path.Base(wanted) }
		if call.Name == toolset.ReadFile && !m.present(wanted) && !slices.ContainsFunc(seen, alike) {
			return wanted + " does not exist, so it was not read"
		}
	}
	return when(len(seen) == 0 && s.Coverage.Empty(), "no file was read")
}

func requiredCoverage(m *Mission) string {
	if !m.Spec.Landing.RequireCoverage {
		return ""
	}
	missing := m.State.Coverage.Missing()
	return when(len(missing) > 0,
		fmt.Sprintf("the model has not received %s: %s", text.Count(len(missing), "changed file"), text.Some(missing, 40)))
}

func landedWithoutChange(m *Mission) string {
	s := m.State
	saidLanded := !s.Prose && !s.Proposal.Unchanged
	return when(saidLanded && m.worksByWriting() && len(s.Changed()) == 0,
		"the status is landed, but no file has changed (what git ignores does not count)")
}

func unchangedWithChange(m *Mission) string {
	changed := m.State.Changed()
	return when(m.State.Proposal.Unchanged && len(changed) > 0 && !m.checkDecides(),
		"the status is unchanged, but the mission has changed "+text.Some(changed, 10))
}

// worksByWriting reports whether the mission's result is its changes, and not its answer.
func (m *Mission) worksByWriting() bool {
	return m.Env.CanWrite && !m.Spec.Landing.Conversation && m.Spec.Landing.Form == ""
}

// checkDecides reports whether the checks' passing would itself show that the work is done.
func (m *Mission) checkDecides() bool { return m.State.FailedFirst() && len(m.State.Changed()) > 0 }

// proseSettles reports whether what is declared leaves no need to ask the model for a status.
func (m *Mission) proseSettles() bool {
	rule := m.Spec.Landing
	switch {
	case rule.Conversation, rule.Form != "", !m.State.Offers(toolset.MissionFinish), rule.RequireWrite, m.checkDecides():
		return true
	case m.Env.CanWrite:
		return m.predatesStatuses() && len(m.State.Changed()) > 0
	}
	return rule.Output != nil || rule.RequireDiff || rule.RequireCoverage || rule.RequireRead
}

// predatesStatuses reports whether the mission was frozen under store format 1, whose prose needed no status.
func (m *Mission) predatesStatuses() bool {
	return slices.ContainsFunc(m.Spec.Tools, func(t model.Tool) bool {
		return t.Name == toolset.MissionFinish && !bytes.Contains(t.Schema, []byte(mission.Unchanged))
	})
}
