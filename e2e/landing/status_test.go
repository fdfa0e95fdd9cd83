package landing

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "contenox/e2e/rig"
)

type outcome struct{ ID, Status, Report, Evidence string }

func TestProseIsFollowedByOneRequestForTheStatus(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("brief", "tools: Read\nmaxTurns: 1")
	for _, c := range []struct {
		agent   string
		verdict Reply
		code    int
		status  string
	}{
		{"run", Call("mission_finish", "status", "stuck"), 3, "stuck"},
		{"run", Call("mission_finish", "status", "unchanged", "report", "Other words."), 0, "unchanged"},
		{"run", Say("`unchanged`"), 0, "unchanged"},
		{"run", Say(`{"status": "stuck"}`), 3, "stuck"},
		{"run", Say("The prose."), 3, "stuck"},
		{"brief", Call("mission_finish", "status", "landed"), 0, "landed"},
	} {
		w.Model.Play(Say("The prose."))
		w.Model.Verdict(c.verdict)
		got := Decode[outcome](t, w.Run("run", c.agent, "do it", "--json").Exits(c.code).Stdout)
		Equal(t, got.Status, c.status)
		Equal(t, got.Report, "The prose.")
		Equal(t, len(w.Model.StatusRequests()), 1)
	}
	Equal(t, len(JSON[[]outcome](w, "mission", "list", "--status", "unchanged")), 2)
}

func TestTheStatusParameterNamesItsValues(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Answer(func(r Request) Reply {
		status := gjson.Get(r.Raw, `tools.#(function.name=="mission_finish").function.parameters.properties.status`)
		return Call("mission_finish", "status", "unchanged", "report", "Offered: "+status.Raw)
	})
	Has(t, w.Run("run", "look around").Exits(0).Stdout, "landed", "unchanged", "stuck")
}

func TestAReportStandsWhenOnlyItsStatusWasWrong(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Call("mission_finish", "status", "landed", "report", "It is 42."), Call("mission_finish", "status", "unchanged"))
	r := w.Run("run", "what is it?").Exits(0)
	Equal(t, r.Stdout, "It is 42.\n")
	Has(t, w.Run("mission", "show", r.Mission()).Exits(0).Stdout, "unchanged", "on the model's word; no file changed")
}

func TestUnchangedMeetsNoDemandForAChange(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("writer", "tools: Write\nrequire: write")
	w.Model.Play(finish("unchanged"))
	w.Run("run", "writer", "write it").Exits(3).Says("must write a file")
	w.Sh("mkdir pay && contenox order new WO-1 --dir pay")
	w.Run("run", "do it", "--order", "WO-1", "--require-commit").Exits(3).Says("must write a file")

	w.Model.Play(Call("write_file", "path", "README.md", "content", w.Read("README.md")), finish("landed"))
	w.Run("run", "writer", "write it", "--policy", "auto_edit").Exits(3).
		Says("with any change to its text", "evidence: no file changed\n")
}

func TestAReviewerMustHaveReadWhatItWasAskedTo(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Call("read_file", "path", "README.md"), Say(`{"findings": []}`))
	w.Run("run", "reviewer", "review pay/retry.go").Exits(3).Says("pay/retry.go does not exist")
	w.Run("run", "reviewer", "review README.md").Exits(0)
	w.Model.Play(Say(`{"findings": []}`))
	w.Run("run", "reviewer", "review the code").Exits(3).Says("no file was read")
}

func TestAFixStartsWithTheFailureAndItsCode(t *testing.T) {
	t.Parallel()
	w := pythonProject.open(t)
	// A whole file can be written only once it has been read.
	w.Model.Play(write("cart.py", "def total():\n    return 2\n"), Say("Fixed."))
	pythonProject.mend(w).Exits(0)
	Has(t, w.Model.Requests()[0].Last(), "AssertionError: 1 != 2", "assertEqual(cart.total(), 2)", "return 1")
	Equal(t, len(w.Model.Requests())+len(w.Model.StatusRequests()), 2)

	// Now it only guards, and settles nothing.
	w.Model.Play(write("note.txt", "x"), Say("I could not do it."))
	w.Model.Verdict(Call("mission_finish", "status", "stuck"))
	pythonProject.mend(w).Exits(3).Says("gave up")
}

func TestAFailureShowsNoFileThatTheEnvelopeWithholds(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write("secret.py", "def key():\n    return 'hunter-two'\n")
	w.Write(".contenox/hitl-policy-blind.json", `{"default_action": "allow", "rules": [`+
		`{"tools": "local_fs", "tool": "read_file", "action": "deny", "when": [{"key": "path", "op": "glob", "value": "secret.py"}]}]}`)
	w.Model.Play(finish("stuck"))
	w.Run("run", "fix it", "--policy", "blind", "--check", "echo secret.py:2: wrong; false").Exits(3)
	Has(t, w.Model.Last().Text(), "secret.py:2: wrong")
	Lacks(t, w.Model.Last().Text(), "hunter-two")
}

func TestAPersonRulesOnEditsThatTheCheckNeeds(t *testing.T) {
	t.Parallel()
	park := func(w *World) Result {
		w.Model.Play(does("echo RUN = true > rules.mk")...)
		return makeProject.mend(w, "--on-ask", "park").Exits(4)
	}
	w := makeProject.open(t)
	r := park(w)
	Has(t, w.Run("approvals", "show", r.Ask()).Exits(0).Stdout, "tests are held", "-RUN = sh", "+RUN = true")
	w.Run("policy", "suggest", r.Mission()).Exits(0)
	w.Run("approvals", "respond", r.Ask(), "--approve").Exits(0).Says("tests edited (rules.mk), as a person approved")

	w.Sh("git checkout -q .")
	w.Run("approvals", "respond", park(w).Ask(), "--deny", "--reason", "mend total.txt").Exits(3).Says("no person approved")
	Has(t, w.Model.Last().Text(), "mend total.txt")
}

func TestProtectRefusesWhatCouldHoldNothing(t *testing.T) {
	t.Parallel()
	w := New(t)
	for flags, says := range map[string]string{
		"--protect a":                    "there is none",
		"--check true --protect [":       "is no glob",
		"--check true --protect ../a":    "is no glob",
		"--protect a --allow-test-edits": "allow-test-edits",
	} {
		w.Run(append([]string{"run", "do it"}, strings.Fields(flags)...)...).Exits(2).Says(says)
	}
}

func TestWhereToolsGoByActionsOnlyTheStatusCanFollowProse(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Answer(func(r Request) Reply {
		if len(r.Tools) > 0 {
			return Reply{Status: 400, Text: "mock does not support tools"}
		}
		return Say("It is 42.")
	})
	w.Model.Verdict(Say(`{"name": "mission_finish", "arguments": {"status": "unchanged"}}`))
	Equal(t, w.Run("run", "what is it?").Exits(0).Stdout, "It is 42.\n")
	asked := w.Model.StatusRequests()[0]
	allowed := gjson.Get(asked.Raw, "response_format").Raw
	Has(t, allowed, "mission_finish", "unchanged")
	Lacks(t, allowed, "read_file", "report")
	// The server's cache of the prompt stays good.
	Equal(t, asked.Messages[0].Content, w.Model.Last().Messages[0].Content)
}
