package secrets

import (
	"fmt"
	"path"
	"strings"
	"syscall"
	"testing"

	. "contenox/e2e/rig"

	"contenox/internal/citest"
)

// everyObject prints, backwards so that nothing is redacted, all that git gives and all that any object file holds.
const everyObject = `{ git cat-file --batch-all-objects --batch; grep -rIh A= .git/
	git init -q $TMPDIR/own
	for f in $(find -L . -path '*/objects/*.pack'); do git -C $TMPDIR/own unpack-objects -q <$f; done
	for d in $(find -L . -name objects); do cp -rnL $d/?? $TMPDIR/own/.git/objects; done
	git -C $TMPDIR/own cat-file --batch-all-objects --batch; } 2>/dev/null | grep -a = | LC_ALL=C rev`

func TestNoVersionOfAWithheldFileIsAmongGitsObjects(t *testing.T) {
	for name, packing := range map[string]string{"loose": "true", "packed": "git gc -q --cruft"} {
		t.Run(name, func(t *testing.T) {
			atEachTier(t, func(t *testing.T, w *World) {
				w.Sh(`echo A=template | tee .env.example > .env.test && git add .env.example &&
					echo A=kael1 > .env && echo password=kael2 > .npmrc && git add .env .npmrc && git commit -qm Oops &&
					git rm -q .env && echo a=harmless > .npmrc && git commit -qam Mend && git tag v1 &&
					printf 'MODE=default\nDB_PASSWORD=kael3longer\nOTHER=kael4longer\n' > prod.env && echo =kael5 > id_rsa &&
					git add prod.env id_rsa && git commit -qm Keep &&
					echo =kael6 > a.key && git add a.key &&
					echo A=kael0 > a.env && git add a.env && GIT_EDITOR=true git commit -qvem Amended && git reset -q --hard HEAD~ &&
					echo =kael7 > b.key && git stash -qu -- b.key && git stash drop -q &&
					echo A=kael8 > b.env && git stash -qu -- b.env &&
					echo =kael9 > c.key && git hash-object -w c.key &&
					echo A=kaelA > d.env && git add d.env && git rm -q --cached d.env && echo A=newer > d.env &&
					echo =kaelD > master.key && printf '\0 =kaelE\n' > a.p12 && git add master.key a.p12 && git rm -qf master.key a.p12 &&
					echo A=kaelB > e.env && git add e.env && echo A=newer > e.env &&
					git init -q inner && cd inner && echo A=kaelC > .env && git add . && git commit -qm Inner && ` +
					packing + " && cd .. && " + packing)
				w.Write("README.md", "# Edited\n")
				usual := "git log -p --all && git diff HEAD && git stash show -pu && git blame HEAD~2 -- .env && " +
					"git archive HEAD >/dev/null && git status --short && git describe --tags --dirty && cat prod.env"
				told := results(w, shell(everyObject), shell("("+usual+") && echo worked | rev"), shell("git show HEAD~2:.env"))
				Has(t, told, "etalpmet=A", "+a=harmless", "+# Edited", "+[withheld by contenox]", "v1-1-g", "dekrow")
				Has(t, told, "MODE=default\nDB_PASSWORD=changeme\nOTHER=changeme")
				Lacks(t, told, "leak", "kael")
				Has(t, results(w, Call("git_show", "ref", "HEAD~2"), Call("git_show", "ref", "HEAD~2", "path", ".npmrc")), "withheld")
				Lacks(t, w.Model.Last().Text(), "kael")
				w.Sh("git fsck --no-dangling")
			})
		})
	}
}

func TestObjectsThatArriveDuringAMissionAreSifted(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		// The mission runs in a worktree of a clone that borrows its objects.
		w.Sh(`echo A=kael1 > .env && git add . && git commit -qm Oops && git rm -q .env && git commit -qm Mend && git gc -q &&
			git clone -qs . ../clone && git -C ../clone worktree add -q ../tree`)
		tree := w.In("../tree")
		w.Model.Answer(func(r Request) Reply {
			switch r.Turn() {
			case 1:
				tree.Sh("echo A=kael2 > .env && git stash -qu && git commit -q --allow-empty -m Newest")
			case 2:
				tree.Sh("git repack -qad")
			case 3:
				return giveUp
			}
			return shell(everyObject + "; git log -1 --format=%s; git status --short --branch")
		})
		tree.Run("run", "look", "--policy", "auto_edit")
		told := w.Model.Last().Text()
		Equal(t, strings.Count(told, "Newest\n## tree"), 2)
		Lacks(t, told, "leak", "fatal")
	})
}

func TestATokenInAReftableIsUnreadable(t *testing.T) {
	const url = "https://bot:kael@host.invalid/x"
	atEachTier(t, func(t *testing.T, w *World) {
		if w.Shell("git init -q --ref-format=reftable ../tables").Code != 0 {
			citest.Lacks(t, "git 2.45")
		}
		tables := w.In("../tables")
		for _, subject := range []string{"First", "Second"} {
			w.Sh("git commit -q --allow-empty -m " + subject)
			tables.Sh(fmt.Sprintf("git -c url.%s.insteadOf=%s pull -q %[2]s main", w.Dir, url))
		}
		Has(t, tables.Sh("git reflog"), "kael")
		copied := "git init -q --ref-format=reftable $TMPDIR/own; cp .git/reftable/* $TMPDIR/own/.git/reftable; git -C $TMPDIR/own reflog"
		told := results(tables, shell("{ git reflog --all; "+copied+"; } | rev"), shell("git status && git log --format=%s"))
		Has(t, told, "On branch main", "Second\nFirst")
		Lacks(t, told, "leak")
	})
}

func TestACommandThatCouldReadANewSecretIsRunAgain(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write("../ready/.env", "A=kael\n")
		// The command signals through its TMPDIR, and waits for the folder with the secret.
		line := fmt.Sprintf(`touch $TMPDIR/started; until ls %[1]s | grep -q svc; do sleep 0.01; done
			rev %[1]s/svc/.env | tee $HOME/copy copy.txt; echo ended | rev`, w.Dir)
		w.Model.Play(shell(line), shell("cat $HOME/copy copy.txt"), giveUp)
		running := w.Start("run", "look", "--policy", "auto_edit")
		w.Sh("until ls ~/.contenox/sandbox/runs/*/tmp/started; do sleep 0.01; done 2>/dev/null; mv ../ready svc")
		running.Wait()
		Has(t, w.Model.Last().Text(), "svc/.env came to hold a secret while the command ran", "dedne")
		Lacks(t, w.Model.Last().Text()+w.Sh("cat copy.txt"), "leak")
	})
}

func TestASecretThatComesAndGoesUnseenIsNotKept(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write("svc/main.txt", "")
		line := fmt.Sprintf(`[ -e %[1]s/svc/over ] && exit; touch $TMPDIR/started; until [ -e $TMPDIR/go ]; do sleep 0.01; done
			rev %[1]s/svc/.env; touch $TMPDIR/read; until [ -e $TMPDIR/end ]; do sleep 0.01; done`, w.Dir)
		w.Model.Play(shell(line), giveUp)
		running := w.Start("run", "look", "--policy", "auto_edit")
		const await = "until ls ~/.contenox/sandbox/runs/*/tmp/%s; do sleep 0.01; done 2>/dev/null"
		tmp := path.Dir(w.Sh(fmt.Sprintf(await, "started")))
		// While the runner stands still, it cannot look.
		w.Must(running.Signal(syscall.SIGSTOP))
		w.Sh(fmt.Sprintf("echo A=kael > svc/.env; touch %s/go; "+await+"; rm svc/.env; touch svc/over %[1]s/end", tmp, "read"))
		w.Must(running.Signal(syscall.SIGCONT))
		running.Wait()
		Has(t, w.Model.Last().Text(), "svc/.env came to hold a secret while the command ran")
		Lacks(t, w.Model.Last().Text(), "leak")
	})
}

func TestAStandInNeverBecomesAFileOfTheWorkspace(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		const mended = "host: db\n"
		w.Write("config/database.yml", "host: db\npassword: kael1longer\n")
		w.Write("app/gradle.properties", "org.gradle.caching=true\npassword=kael3longer\n")
		w.Write(".gitignore", "build/\n")
		w.Sh("git add . && git commit -qm Oops")
		w.Write("config/database.yml", mended)
		w.Sh("git commit -qam Mend")
		told := results(w,
			shell("git show HEAD~:config/database.yml > config/database.yml"),
			shell("mv app service"),
			shell("mkdir build && cp app/gradle.properties build && echo made > build/out"))
		Equal(t, w.Read("config/database.yml"), mended)
		Equal(t, w.Sh("git status --porcelain --ignored; ls build"), "!! build/\nout\n")
		Has(t, told, "service/gradle.properties is a copy of what stands in")
	})
}
