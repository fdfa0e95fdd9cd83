package secrets

import (
	"testing"

	. "contenox/e2e/rig"
)

func TestACopyOfASecretFileIsWithheldAndItsTemplateIsNot(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write("svc/defaults.txt", "MODE=tracked\n")
		w.Write("svc/settings.txt", "")
		w.Write("svc/.env.example", "MODE=template\n")
		w.Write("svc/old.txt", "")
		w.Write("testdata/a.key", "MODE=fixture\n")
		w.Write(".env", "MODE=onlymine\nPASSWORD=short\n")
		w.Write("e2e/.env", "MODE=onlymine, for tests\n")
		w.Sh(`git add svc/*.txt testdata && git commit -qm Defaults && cp svc/defaults.txt a.env && cp svc/.env.example b.env
			cp .env svc/spare.txt && cp .env svc/settings.txt && cp .env svc/staged.txt && git add svc/staged.txt
			cp e2e/.env svc/e2e.txt && cp testdata/a.key svc/key.txt && cp -p .env svc/.env.sample`)
		calls := []Reply{
			shell("sh -c 'grep -r MODE svc'"), Call("read_file", "path", "svc/spare.txt"), Call("grep", "pattern", "MODE"),
			Call("git_diff"), shell("sh -c 'grep -r MODE svc e2e'"), giveUp,
		}
		w.Model.Answer(func(r Request) Reply {
			if r.Turn() == 4 {
				w.Sh("cp .env e2e/later.txt; cp .env svc/old.txt")
			}
			return calls[r.Turn()]
		})
		w.Run("run", "look", "--policy", "auto_edit", "--on-ask", "deny")
		Has(t, w.Model.Last().Last(), "MODE=tracked", "MODE=template", "MODE=fixture")
		Lacks(t, w.Model.Last().Text(), "onlymine")
	})
}

func TestACopyThatOnlyGitStillHasIsWithheld(t *testing.T) {
	for name, keep := range map[string]string{
		"staged":    "git add spare.txt",
		"stashed":   "git stash -qu -- spare.txt",
		"committed": "git add spare.txt && git commit -qm Oops && echo B=clean > spare.txt && git commit -qm Mend spare.txt",
	} {
		t.Run(name, func(t *testing.T) {
			atEachTier(t, func(t *testing.T, w *World) {
				w.Write(".env", "A=kael1\nB=2\n")
				w.Sh("cp .env spare.txt && " + keep + " && echo B=clean > spare.txt")
				told := results(w, Call("git_diff"), Call("git_show", "ref", "HEAD"),
					Call("git_show", "ref", "HEAD~", "path", "spare.txt"), Call("git_show", "ref", "stash^3"),
					shell(everyObject), shell("cat spare.txt"))
				Has(t, told, "B=clean")
				Lacks(t, told, "kael", "leak")
			})
		})
	}
}

func TestATemplateStaysOpenWhenTheSecretFileIsItsCopy(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write(".env.example", "PASSWORD=example\n")
		w.Sh("git add . && git commit -qm Template && echo PORT=8080 >> .env.example && cp .env.example .env && touch .env.example")
		Has(t, results(w, shell("sh -c 'cat *.example .*.example' | rev")), "0808=TROP")
		Has(t, results(w, Call("git_diff")), "+PORT=8080")
	})
}
