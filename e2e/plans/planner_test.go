package plans

import (
	"fmt"
	"testing"

	. "contenox/e2e/rig"
	"contenox/internal/view"
)

func TestInvalidPlansGoBackToTheModel(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Sh("ln -s .. up")
	for fault, steps := range map[string][]step{
		"from 1 to":                {},
		"cycle: 1 needs 2 needs 1": {{"title": "a", "needs": []int{2}}, {"title": "b"}},
		"../x is outside":          {{"title": "a", "dir": "../x"}},
		"up/x is outside":          {{"title": "a", "dir": "up/x"}},
		"no agent may write":       {{"title": "a", "dir": ".git/hooks"}},
		"is a file":                {{"title": "a", "dir": "README.md"}},
		"needs step 0":             {{"title": "a", "needs": []int{0}}},
		"no title":                 {{"title": " "}},
		"not a shell command":      {{"title": "a", "check": "the file's there"}},
		`unknown field "verify"`:   {{"title": "a", "verify": "false"}},
	} {
		w.Model.Play(submit(steps...), submit(step{"title": "Mended"}))
		p := JSON[view.Plan](w, "plan", "new", "a goal")
		Has(t, w.Model.Last().Last(), fault)
		Equal(t, p.Steps[0].Title, "Mended")
	}
}

func TestAPlanInQuotesIsStored(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Model.Play(Call("submit_plan", "steps", `[{"title": "a"}, {"title": "b", "needs": []}, {"title": "c", "needs": ["1"], "network": "true"}]`))
	p := JSON[view.Plan](w, "plan", "new", "a goal")
	Equal(t, fmt.Sprint(p.Steps[1].Needs, p.Steps[2].Needs, p.Steps[2].Network), "[] [1] true")
}

func TestAModelWithoutToolCallsWritesNoChecksOfItsOwn(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Model.NoTools = true
	w.Model.Play(Say(`{"steps": [{"title": "a", "detail": "b"}]}`))
	w.Run("plan", "new", "a goal").Exits(0)
	Has(t, w.Model.Last().Raw, `"required":["title","detail"]`)

	w.Write("cart/tests/test_cart.py", "")
	w.Model.Play(Say(`{"steps": [{"title": "a", "detail": "b"}]}`))
	w.Run("plan", "new", "a goal").Exits(0)
	Has(t, w.Model.Last().Raw, `"enum":["python3 -m pytest -q -x"]`)
}

func TestProseIsNoPlan(t *testing.T) {
	t.Parallel()
	w := world(t)
	for _, reply := range []Reply{Say(`1. Do it.`), Call("mission_finish", "status", "landed", "report", "Planned."), submit()} {
		w.Model.Play(reply)
		Equal(t, w.Run("plan", "new", "a goal").Exits(3).Stdout, "")
	}
	w.Model.Play(submit(step{"title": "Do it", "check": "find_files '*.go' | wc -l"}))
	w.Run("plan", "new", "a goal").Exits(3).Says("find_files, which is not installed")
	w.Run("plan", "show").Exits(2).Says("no active plan")

	w.Model.Play(Say("1. Do it."), submit(step{"title": "Do it"}))
	Has(t, w.Run("plan", "new", "a goal").Exits(0).Stdout, "Do it")
	Equal(t, shown(w).Goal, "a goal")

	w.Model.Play(Say("The plan:\n```json\n{\"steps\": [{\"title\": \"Say it\"}]}\n```"))
	Has(t, w.Run("plan", "new", "another goal").Exits(0).Stdout, "Say it")
	Has(t, w.Model.Last().Raw, `"steps"`)
}

func TestPlannerCannotWriteAndKnowsTheSandbox(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Agent("planner", "tools: Read, Write")
	w.Model.Play(Call("write_file", "path", "x", "content", "x"), submit(
		step{"title": "Fetch", "detail": "Run `go get example.com/x`."}, step{"title": "Call the API", "network": true}, step{"title": "Go getting \x1b[2J on"}))

	w.Sh(`echo "the piped findings" | contenox plan new "fix these" --policy auto_edit`)

	Equal(t, w.Exists("x"), false)
	Equal(t, w.Model.Last().ToolNames(), "read_file read_more submit_plan")
	Has(t, w.Model.Last().Text(), "You are the agent planner.", "no git init", "no network", "the piped findings")
	p := shown(w)
	Equal(t, fmt.Sprint(p.Steps[0].Network, p.Steps[1].Network, p.Steps[2].Network, p.Steps[2].Needs), "true true false [2]")
	Has(t, w.Sh("contenox plan show"), "needs the network", "unverified", `\x1b[2J`)
	w.Model.Play(Say("Done."))
	w.Run("plan", "next").Exits(3)
	Has(t, w.Model.Last().Text(), "fix these", "the piped findings", "no git init", "Verify each result")
}

func TestPlannerResumedElsewhereStoresItsPlan(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Write(".env", "MODE=test\n")
	w.Model.Play(Call("read_file", "path", ".env"), submit(step{"title": "Later"}))
	ask := w.Run("plan", "new", "a goal", "--policy", "default", "--on-ask", "park").Exits(4).Ask()

	Has(t, w.Run("approvals", "respond", ask, "--approve").Exits(0).Stdout, "Planned 1 step")

	Equal(t, shown(w).Steps[0].Title, "Later")
}

func TestEachWorkspaceHasAnActivePlan(t *testing.T) {
	t.Parallel()
	w := world(t)
	w.Sh("mkdir ../other")
	other := w.In("../other")
	planned(w, step{"title": "First"})
	first := shown(w).ID
	planned(w, step{"title": "Second"})
	planned(other, step{"title": "Other"})

	Equal(t, shown(w).Steps[0].Title, "Second")
	Equal(t, len(JSON[[]view.Plan](w, "plan", "list")), 2)
	Equal(t, len(JSON[[]view.Plan](w, "plan", "list", "--all")), 3)
	w.Run("plan", "delete").Exits(0)
	w.Run("plan", "next").Exits(2).Says("no active plan")
	w.Run("plan", "use", first[:6]).Exits(0)
	Equal(t, shown(w).Steps[0].Title, "First")
	Equal(t, shown(other).Steps[0].Title, "Other")
}

func TestReplanKeepsFinishedSteps(t *testing.T) {
	t.Parallel()
	w := world(t)
	planned(w, chained(3)...)
	w.Model.Answer(failing(2))
	w.Run("plan", "next", "--auto").Exits(3)
	before := shown(w)
	w.Model.Play(Say("I would rather not."))
	w.Run("plan", "replan").Exits(3)
	stands(w, "completed failed pending")

	w.Model.Play(submit(chained(3)[1:]...))
	w.Run("plan", "replan", "go slowly").Exits(0)

	Has(t, w.Model.Last().Text(), "reach the goal", "go slowly", "Report of step 1", "none was written")
	after := stands(w, "completed pending pending")
	Equal(t, after.ID+after.Steps[0].Mission, before.ID+before.Steps[0].Mission)
	Equal(t, fmt.Sprint(after.Steps[2].N, after.Steps[2].Needs), "3 [2]")
	w.Model.Answer(diligent)
	w.Run("plan", "next", "--auto").Exits(0)
	Equal(t, fmt.Sprint(begun(w)), "[2 3]")
}

func TestEdit(t *testing.T) {
	t.Parallel()
	w := world(t)
	w = w.With("TMPDIR=" + t.TempDir())
	planned(w, chained(3)...)
	w.Model.Answer(diligent)
	w.Sh("contenox plan next && contenox plan next")
	edit := func(script string, args ...string) Result {
		w.Write("../editor", script)
		return w.With("EDITOR=sh ../editor").Run(append([]string{"plan", "edit"}, args...)...)
	}
	sed := func(program string) string { return `sed '` + program + `' "$1" > "$1.new" && mv "$1.new" "$1"` }

	edit("true").Exits(0).Says("unchanged")
	edit("false").Exits(2).Says("the plan is as it was")
	edit(sed(`s/^needs:$/needs: 3/`)).Exits(2).Says("cycle")
	edit(sed(`s/^check: test -s d3/chek: test -s d3/`)).Exits(2).Says("line 26", `unknown key "chek"`)
	edit(`EDITOR="sed -i.old s/goal$/aim/" contenox plan edit; echo "step: Lost" >> "$1"`).Exits(2).Says("meanwhile")
	stands(w, "completed completed pending")

	// As Notepad saves it, with a title changed, a proved step's check changed and a step added.
	edit(sed(`s/Fill d1/Renamed/; s/test -s d2/! test -d d2/`) + `
		{ printf '\357\273\277'; { cat "$1"; echo 'Step: Added'; } | awk '{ printf "%s \r\n", $0 }'; } > "$1.new" && mv "$1.new" "$1"`).Exits(0)
	p := stands(w, "completed pending pending pending")
	Equal(t, fmt.Sprint(p.Steps[0].Title, "|", p.Steps[1].Check, "|", p.Steps[3].N, p.Steps[3].Needs), "Renamed|! test -d d2/out.txt|4 [3]")

	w.Write("../kept.txt", "goal: Another\nstep 9: Only\n")
	edit("true", "--from", "../kept.txt").Exits(0)
	Equal(t, stands(w, "pending").Goal, "Another")
}
