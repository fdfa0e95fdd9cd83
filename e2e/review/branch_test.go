package review

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "contenox/e2e/rig"
)

func TestASmallReviewIsOneTripWithNumberedLinesOfTheBranchAlone(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	// The local main falls behind, and the branch takes in what others pushed.
	w.Sh(`git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git switch -qc others main &&
		echo theirs >theirs.txt && git add . && git commit -qm 'Their work' && git push -q origin others:main &&
		git switch -q topic && git rebase -q others && git branch -qD others`)
	w.Write("forgotten.sh", "echo\n")
	w.Model.Play(finds())
	w.Run(check()...).Exits(0).Says("forgotten.sh (untracked)")
	Equal(t, len(w.Model.Requests()), 1)
	Has(t, sent(w), "File sum.sh\n@@\n1  sum() {\n   -\techo $(($1 + $2))\n2 +\techo $(($1 - $2))\n3  }", "Rework sums", "forgotten.sh")
	Lacks(t, sent(w), "theirs", "Their work", "Add sums")
}

func TestTheBaseIsAnyRefInTheTask(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("git tag v1 && git branch lower && echo upper-layer >upper.txt && git add . && git commit -qm Upper")
	for _, task := range []string{"what is wrong since v1?", "compare with lower", "review lower..HEAD", "look at HEAD~1...HEAD"} {
		w.Model.Play(finds())
		w.Run("run", "branch-review", task).Exits(0)
		Has(t, sent(w), "+upper-layer")
		Lacks(t, sent(w), "File sum.sh")
	}
	w.Run("run", "branch-review", "check it against README.md").Exits(0)
	Has(t, w.Model.Last().Text(), "File sum.sh")
}

func TestTheRunnerPlacesAndMergesFindings(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Write("deep/er/pay.py", "def pay():\r\n    if late:\r\n        fee()\r\n    return 1\r\n")
	w.Write(".env", "PLACE=hidden-words\n")
	w.Sh("git add deep && git commit -qm Pay")
	w.Model.Play(finds(
		finding("b/sum.sh", 9, "low", "It subtracts.", "quote", "2 +\techo $(($1 - $2))", "suggestion", "echo $(($1 + $2))"),
		finding("sum.sh", 2, "low", "it  subtracts"),
		finding("pay.py", 1, "medium", "No fee.", "quote", "if late:\n    fee()", "suggestion", "if late:\n    fee(2)"),
		finding("deep/er/pay.py", 1, "low", "Constant.", "quote", "return 1", "suggestion", "Return the amount instead."),
		finding("sum.sh", 3, "low", "Unquoted.", "quote", "no such line", "suggestion", "gone"),
		finding(".env", 7, "low", "Guess.", "quote", "hidden-words"),
	))
	var got []string
	for _, f := range reviewed(w).Findings {
		got = append(got, fmt.Sprintf("%s:%d-%d %q", f.File, f.Line, f.EndLine, f.Suggestion))
	}
	Equal(t, strings.Join(got, "\n"), `deep/er/pay.py:2-3 "    if late:\n        fee(2)"
sum.sh:2-0 "\techo $(($1 + $2))"
deep/er/pay.py:4-0 ""
sum.sh:3-0 ""
.env:7-0 ""`)
}

func TestAQuoteOfRemovedCodePlacesTheFindingAtTheChange(t *testing.T) {
	t.Parallel()
	w := New(t)
	top := "return false\n" + numbered("step", 20)
	w.Write("can.txt", top+"return false\nend\n")
	w.Sh("git add . && git commit -qm Start && git switch -qc topic")
	w.Write("can.txt", top+"return true\nend\n")
	w.Sh("git commit -qam Allow")
	for _, c := range []struct {
		quote      string
		said, want int
	}{
		{"return false", 21, 22},
		{"return false\n+ return true", 21, 22},
		{"-return false\n+return true", 1, 22},
		{"return false", 2, 1},
	} {
		w.Model.Play(finds(finding("can.txt", c.said, "high", "It allows all.", "quote", c.quote, "suggestion", "return maybe")))
		f := reviewed(w, "--fresh").Findings[0]
		Equal(t, f.Line, c.want)
		Equal(t, f.Suggestion != "", c.want == 1)
	}
}

func TestAProofMustFailOnTheBranchAndPassOnTheBase(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("git mv old.txt new.txt && git commit -qm Move")
	w.Write("reads.sh", "test -f old.txt && test ! -e new.txt\n")
	w.Model.Play(finds(
		finding("sum.sh", 2, "low", "It subtracts.", "proof", sumProof),
		finding("new.txt", 1, "low", "It has moved.", "proof", "touch left; sh reads.sh"),
		finding("sum.sh", 1, "high", "Always wrong.", "proof", "false"),
		finding("sum.sh", 3, "high", "Imagined.", "proof", "echo all is well"),
	))
	r := w.Run(check("--fail-on-findings=proved")...).Exits(6).Says("2 proved findings")
	Has(t, r.Stdout, "Always wrong.\nsum.sh:2: low: It subtracts.\n  proved", "$ "+sumProof, "2 and 2 make 0")
	Lacks(t, r.Stdout, "Imagined")
	Equal(t, len(w.Model.Requests()), 2)
	Has(t, w.Model.Last().Last(), "Not accepted", "sum.sh:3", "all is well")
	Equal(t, w.Sh("git status --porcelain"), "?? reads.sh\n")

	// The model has no say in what is proved.
	claimed := finding("sum.sh", 2, "high", "It subtracts.")
	claimed["proved"] = true
	w.Model.Play(finds(claimed))
	w.Run(check("--fail-on-findings=proved", "--fresh")...).Exits(0)
}

func TestWhatOnlyTellsTheBranchFromTheBaseProvesNothing(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("echo true >added.sh && echo more >>old.txt && git add . && git commit -qm More")
	const runs = ". ./sum.sh; "
	var findings []object
	var want []string
	for i, c := range [][2]string{
		{runs + "! git diff --quiet HEAD", "it asks git"},
		{runs + "/usr/bin/git diff --quiet main", "it asks git"},
		{runs + "test ! -e added.sh", "only one side has added.sh"},
		{runs + "grep -q + ./sum.sh", "the text of a changed file"},
		{"sh -c 'cat s*.sh | grep -q +'", "it runs none of the code"},
		{sumProof, "it fails without the change to that file too"},
	} {
		findings, want = append(findings, finding("old.txt", i+1, "high", "Imagined.", "proof", c[0])), append(want, c[1])
	}
	w.Model.Play(finds(findings...))
	w.Run(check("--fail-on-findings=proved")...).Exits(0).Says(want...)

	w.Model.Play(finds(finding("sum.sh", 2, "high", "It subtracts.", "proof", sumProof)))
	w.Run(check("--fail-on-findings=proved", "--fresh")...).Exits(6)
}

func TestAProofThatFailsOnlyOnceProvesNothing(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("mkdir ../shared && mkfifo ../shared/luck")
	luck := w.Path("../shared/luck")
	// The pipe is held open at both ends, and each run takes the next exit code from it.
	pipe, err := os.OpenFile(luck, os.O_RDWR, 0)
	w.Must(err)
	defer func() { _ = pipe.Close() }()
	_, err = pipe.WriteString("1\n0\n0\n")
	w.Must(err)
	w.Model.Play(finds(finding("sum.sh", 2, "high", "By chance.", "proof", "read code <"+luck+"; exit $code")))
	w.With("CONTENOX_SANDBOX_READABLE=" + filepath.Dir(luck)).Run(check("--fail-on-findings=proved")...).
		Exits(0).Says("it does not fail every time")
}

func TestAnEmptyRangePassesTheGateWithoutARequest(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(finds(finding("README.md", 1, "high", "Imagined.")))
	r := w.Run(check("--fail-on-findings", "--format", "json")...).Exits(0).Says("nothing was reviewed")
	Has(t, r.Stdout, `"findings": []`)
	Equal(t, len(w.Model.Requests()), 0)
	w.Run("run", "branch-review", "check my changes", "--fail-on-findings").Exits(3).Says("name its base")
}

func TestAProofRunsOnlyWhereTheAgentCouldRunIt(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Model.Play(finds(finding("sum.sh", 2, "high", "It subtracts.", "proof", sumProof)))
	w.Write("../asks.json", `{"default_action": "allow", "rules": [{"tools": "local_shell", "action": "approve"}]}`)
	w.Write("../denies.json", `{"default_action": "allow", "rules": [{"tools": "local_shell", "action": "deny"}]}`)
	Equal(t, reviewed(w, "--policy", w.Path("../asks.json")).Findings[0].Proved, false)
	w.Run(check("--policy", w.Path("../denies.json"), "--fail-on-findings=proved")...).Exits(2).Says("could never fail")
	w.Run("hook", "install", "review", "--fail-on-findings=proved").Exits(2).Says("runs no command")
}

func TestALaterReviewReadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Write("long.py", module("long", 60))
	w.Sh("git add . && git commit -qm Long")
	w.Model.Play(finds(
		finding("sum.sh", 2, "high", "It subtracts.", "proof", sumProof),
		finding("long.py", 1, "low", "The fee is wrong.", "quote", "total += 50")))
	first := reviewed(w)

	// A rebase changes nothing that was read.
	w.Model.Play(Reply{Status: 400, Text: "there is nothing to ask"})
	w.Sh("git switch -q main && echo more >>README.md && git commit -qam More && git rebase -q main topic")
	w.Run(check("--fail-on-findings")...).Exits(6).Says("nothing has changed since")

	// The model is wrong about the first, and raises the second again in other words.
	w.Write("long.py", "import fees\n"+module("long", 60))
	w.Model.Answer(func(r Request) Reply {
		return answer(object{numberOf(r, "It subtracts"): "fixed", numberOf(r, "The fee"): "open"},
			finding("long.py", 254, "low", "Fifty is too much."))
	})
	second := reviewed(w)
	Has(t, sent(w), "+import fees")
	Lacks(t, sent(w), "long_30", "File sum.sh")
	Equal(t, len(second.Findings), 2)
	Equal(t, fmt.Sprint(second.Findings[1].ID, second.Findings[1].Line), fmt.Sprint(first.Findings[1].ID, 254))

	w.Write("sum.sh", "# Adds.\n"+soundSum)
	w.Write("long.py", "import fees\n"+strings.Replace(module("long", 60), "+= 50", "+= 5", 1))
	w.Model.Answer(func(r Request) Reply {
		return answer(object{numberOf(r, "It subtracts"): "open", numberOf(r, "The fee"): "fixed"})
	})
	Has(t, w.Run(check("--fail-on-findings")...).Exits(0).Stdout, "No findings.\nFixed: sum.sh:2: It subtracts.\nFixed: long.py:254")

	for _, anew := range [][]string{{"--fresh"}, {"--model", "another"}} {
		w.Model.Play(finds())
		w.Run(check(anew...)...).Exits(0)
		Has(t, sent(w), "long_30")
	}
}

func TestAChangeThatIsOnlyTakenBackIsReviewedToo(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("sed -i.bak -e 's/^old 2$/lock/' -e 's/^old 38$/unlock/' old.txt && rm old.txt.bak")
	w.Model.Play(finds())
	reviewed(w)
	w.Sh("git checkout -q old.txt && sed -i.bak 's/^old 2$/lock/' old.txt && rm old.txt.bak")
	w.Model.Play(finds())
	reviewed(w)
	Has(t, sent(w), "+lock")
	Lacks(t, sent(w), "File sum.sh")
}

func TestThePushHookRemembers(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Sh("git init -q --bare ../origin.git && git remote add origin ../origin.git && git push -q origin main")
	w.Run("hook", "install", "review", "--fail-on-findings=high").Exits(0)
	w.Model.Play(finds(finding("sum.sh", 2, "high", "It subtracts.", "proof", sumProof)))
	Lacks(t, w.Shell("git push -q origin topic").Exits(1).Says("It subtracts.").Stderr, "proved")
	w.Shell("git push -q origin topic").Exits(1).Says("It subtracts.")
	Equal(t, len(w.Model.Requests()), 1)

	w.Model.Play(finds(finding("sum.sh", 2, "high", "Still the wrong sign.")))
	w.Sh(`git push -q --no-verify origin topic && echo second >b.txt && git add . && git commit -q --amend -m Both &&
		git push -qf origin topic`)
	Has(t, sent(w), "+second")
	Lacks(t, sent(w), "File sum.sh")
}

func TestASecondLookDropsWhatItRefutes(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Model.Doubts = true
	w.Model.Answer(func(r Request) Reply {
		switch {
		case strings.Contains(r.Last(), "Line 1: Imagined."):
			return Say(`{"reason": "It is fine.", "verdict": "refuted"}`)
		case strings.Contains(r.Last(), "the claim"):
			return Say("Who can say?")
		}
		return finds(finding("sum.sh", 1, "high", "Imagined."), finding("sum.sh", 3, "low", "Unclear."),
			finding("sum.sh", 2, "high", "It subtracts.", "proof", sumProof))
	})
	r := w.Run(check()...).Exits(0).Says("1 finding refuted")
	Has(t, r.Stdout, "Unclear.", "It subtracts.")
	Lacks(t, r.Stdout, "Imagined.")
	Equal(t, len(w.Model.Requests()), 3)
	Equal(t, w.Model.Last().ToolNames(), "")
}

func TestTheModelIsToldWhenAnotherBranchIsCheckedOut(t *testing.T) {
	t.Parallel()
	w := brokenBranch(t)
	w.Model.Play(finds())
	w.Run("run", "branch-review", "review main..topic").Exits(0)
	Lacks(t, sent(w), "lack the change")

	w.Sh("git switch -q main")
	w.Run("run", "branch-review", "review main..topic").Exits(0)
	Has(t, w.Model.Last().Text(), "lack the change", "git_show with its path and the ref "+w.Sh("git rev-parse topic")[:12])
}
