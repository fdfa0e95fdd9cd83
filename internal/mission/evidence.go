package mission

import (
	"slices"
	"strings"

	"contenox/internal/change"
	"contenox/internal/text"
)

// FailedFirst reports whether a check failed before the work, so that its passing would show something.
func (s *State) FailedFirst() bool {
	return slices.ContainsFunc(s.FirstChecks, func(c Checked) bool { return !c.Passed && !c.TimedOut })
}

// Verified lists the checks that a commit of the mission may name as Verified-by.
func (s *State) Verified() []string {
	var commands []string
	for _, c := range s.Checks {
		if c.Passed && !slices.Contains(s.Unverified, c.Command) {
			commands = append(commands, c.Command)
		}
	}
	return commands
}

// EvidenceFor says in a line what an ending with this status rests on.
func (s *State) EvidenceFor(status Status) string {
	var facts []string
	switch {
	case len(s.Checks) > 0:
		facts = append(facts, s.checkEvidence(), s.testEvidence())
		if len(s.Unverified) > 0 {
			facts = append(facts, "it fails on the commit's own files")
		}
	case s.FailedFirst():
		facts = append(facts, "check failed before, and was not run again")
	case !status.Done() && len(s.Spec.Landing.Checks) > 0:
		facts = append(facts, "no check has passed")
	}
	if status.Done() && !s.FailedFirst() {
		facts = append(facts, s.requirementEvidence(), "on the model's word")
	}
	if !status.Done() && len(s.Changed()) > 0 {
		facts = append(facts, text.Count(len(s.Changed()), "file")+" changed")
	} else if status != Landed && len(s.Changed()) == 0 {
		facts = append(facts, s.unchangedEvidence())
	}
	return strings.Join(slices.DeleteFunc(facts, blank), "; ")
}

// unchangedEvidence owns up to ignored files that were there before, since one may be a person's database.
func (s *State) unchangedEvidence() string {
	lost := s.Made().Net().Output().Where(func(e change.Edit) bool { return e.Before.HasContents() })
	if len(lost) == 0 {
		return "no file changed"
	}
	return "only what git ignores changed, with " + text.Count(len(lost), "file") + " replaced or removed"
}

func (s *State) checksPass() bool {
	return !slices.ContainsFunc(s.Checks, func(c Checked) bool { return !c.Passed })
}

func (s *State) checkEvidence() string {
	passes := s.checksPass()
	passedFirst := len(s.FirstChecks) > 0 && !slices.ContainsFunc(s.FirstChecks, func(c Checked) bool { return !c.Passed })
	switch {
	case passes && s.FailedFirst():
		return "check failed before, passes now"
	case passes && passedFirst:
		return "check passed before and still does, which proves nothing new"
	case passes:
		return "check passes now, with no result from before"
	case passedFirst:
		return "check passed before, fails now"
	}
	return "check still fails"
}

func (s *State) testEvidence() string {
	if !s.checksPass() {
		return ""
	}
	tests := s.Checks[len(s.Checks)-1].Tests
	edited := "tests edited (" + text.Some(tests.Edited, 3) + ")"
	switch {
	case len(tests.Edited) == 0 && tests.Added > 0:
		return "tests only added to"
	case len(tests.Edited) == 0:
		return "tests untouched"
	case s.Spec.Landing.AllowTestEdits:
		return edited + ", as allowed"
	case s.Rulings[tests.Digest].Decision == Approved:
		return edited + ", as a person approved"
	case s.NeedsTestEdits:
		return edited + ", and it fails with them as they were"
	}
	return edited + ", and it passes with them as they were too"
}

func (s *State) requirementEvidence() string {
	switch rule := s.Spec.Landing; {
	case (rule.RequireCoverage || rule.RequireDiff) && s.Coverage.NamesOnly():
		return "the model received only the names of the changed files"
	case rule.RequireCoverage && !s.Coverage.Empty():
		return "the model received the whole change"
	case rule.RequireDiff:
		return "the model received the diff"
	case rule.RequireRead:
		return "the model received the code"
	case len(s.Changed()) > 0:
		return text.Count(len(s.Changed()), "file") + " changed"
	}
	return ""
}
