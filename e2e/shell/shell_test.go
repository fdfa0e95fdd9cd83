// Package shell tests the sandboxed shell, checks and review coverage through the real binary.
package shell

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "contenox/e2e/rig"

	"contenox/internal/citest"
)

// record is the part of `mission show --json` that these tests read.
type record struct {
	Status, Reason, Sandbox string
	Changed                 []string `json:"changed_files"`
	Unread                  []string `json:"unread_files"`
	Excepted                []string `json:"excepted_files"`
	Checks                  []struct {
		Command, Output string
		Passed          bool
		Exit            int
	}
}

func recordOf(w *World, r Result) record { return JSON[record](w, "mission", "show", r.Mission()) }

type finding struct{ Name, Status, Detail string }

// sandboxFinding is what doctor says of the sandbox.
func sandboxFinding(w *World) finding {
	w.T.Helper()
	findings := JSON[[]finding](w, "doctor")
	Equal(w.T, findings[len(findings)-1].Name, "sandbox")
	return findings[len(findings)-1]
}

func tierOf(w *World) string {
	name, _, _ := strings.Cut(sandboxFinding(w).Detail, "\n")
	return name
}

// at is a world that forces a tier. Without it the test skips, or fails in CI.
func at(t testing.TB, tier string) *World {
	w := New(t).With("CONTENOX_SANDBOX=" + tier)
	if tierOf(w) == "none" {
		citest.Lacks(t, "the "+tier+" tier: "+sandboxFinding(w).Detail)
	}
	return w
}

func atEachTier(t *testing.T, test func(*testing.T, *World)) {
	t.Parallel()
	tiers := []string{"namespaces", "landlock"}
	if runtime.GOOS == "darwin" {
		tiers = []string{"auto"}
	}
	for _, tier := range tiers {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			test(t, at(t, tier))
		})
	}
}

func sh(command string, more ...any) Reply {
	return Call("local_shell", append([]any{"command", command}, more...)...)
}

// results has the default agent make the calls, with no ask, and gives what it was told of each.
func results(w *World, policy string, calls ...Reply) (told []string) {
	w.T.Helper()
	w.Model.Play(append(calls, Call("mission_finish", "status", "stuck"))...) // It fits whatever became of the calls.
	w.Run("run", "do it", "--policy", policy, "--on-ask", "park").Exits(3).Says("gave up")
	for _, request := range w.Model.Requests()[1:] {
		told = append(told, request.Last())
	}
	return told
}

func TestTheTierIsInDoctorAndInTheRecord(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Model.Play(sh("ls"), Say("Done."))
		r, tier := w.Run("run", "look").Exits(0), tierOf(w)
		Equal(t, recordOf(w, r).Sandbox, tier)
		Has(t, w.Run("mission", "show", r.Mission()).Stdout, tier)
		if tier == "landlock" {
			Has(t, w.Run("doctor").Exits(0).Stdout, "lacks: a private loopback", "improve: run `contenox config unset sandbox`")
		}
	})
}

func TestDoctorInAFolderThatHoldsTheState(t *testing.T) {
	t.Parallel()
	w := New(t)
	usual := sandboxFinding(w)
	Equal(t, sandboxFinding(w.In(w.Home)), usual)
	if inside := sandboxFinding(w.With("CONTENOX_HOME=" + w.Path(".state"))); inside != usual {
		Has(t, inside.Detail, "lacks: an overlay", "set CONTENOX_HOME to a folder outside")
	}
}

func TestExternalSaysWhatItDoesNotEnforce(t *testing.T) {
	t.Parallel()
	w := at(t, "external")
	Has(t, sandboxFinding(w).Detail, "can change the real workspace", "API keys", "network")
	w.Model.Play(sh("ls"), Say("Done."))
	r := w.Run("run", "look", "--quiet", "--json").Exits(0).Says("sandbox is external")
	Equal(t, Decode[record](t, r.Stdout).Sandbox, "external")
}

func TestOurKeyAndTheStateAreUnreadable(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		// The commands count matches, since a key that they printed would be redacted.
		const key, count = "the-key-of-the-test", ` 2>/dev/null | grep -ac 'the-key-o[f]\|SQLite forma[t]'`
		w = w.With("OPENAI_API_KEY=" + key)
		w.Write("control.txt", "no copy of .env, but with "+key)
		w.Write(".env", key)
		for _, db := range []string{w.Home + "/.contenox/state.db", "runs.db"} {
			w.Model.Play(Say("Done."))
			w := w.With("CONTENOX_DB=" + db)
			w.Run("run", "make the database").Exits(0)
			runner := make(chan int, 1)
			var lines []string
			w.Model.Answer(func(r Request) Reply {
				if r.Turn() == 0 {
					lines = []string{"cat control.txt", "env", fmt.Sprintf("cat /proc/%d/environ /proc/%[1]d/task/*/environ /proc/$PPID/environ", <-runner),
						"cat " + db + "*", "cat .env runs.db*"}
				}
				if r.Turn() < 2*len(lines) {
					return sh(lines[r.Turn()/2]+count, "write", r.Turn()%2 == 1)
				}
				return Call("mission_finish", "status", "unchanged", "report", "Done.")
			})
			p := w.Start("run", "look", "--policy", "auto_edit")
			runner <- p.Pid
			p.Wait().Exits(0)
			var counts string
			for _, request := range w.Model.Requests()[1:] {
				counts += request.Last()[:1]
			}
			Equal(t, counts, "1100000000")
		}
	})
}

func TestAutoEditWritesByShellWithGitProtected(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		told := results(w, "auto_edit", sh("mkdir -p cmd/api && echo 'package main' > cmd/api/main.go"), sh("echo x > .git/planted; git add -A; git commit -m x"))
		Has(t, told[0], "Changed: cmd/api/main.go")
		Has(t, told[1], "the runner commits")
		Equal(t, w.Sh("git status --short -uall; git log --format=%s"), "?? cmd/api/main.go\nStart\n")
		Equal(t, w.Exists(".git/planted"), false)
	})
}

func TestAFileThatTheUsersShellLeftOpenCannotBeWritten(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Model.Play(sh("echo more >&7"), Say("Done."))
		w.Shell("contenox run look --policy read_only 7>>README.md").Exits(0)
		Equal(t, w.Read("README.md"), "# Sample\n")
	})
}
