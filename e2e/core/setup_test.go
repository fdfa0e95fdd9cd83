package core

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "contenox/e2e/rig"
	"contenox/internal/view"
)

func TestRefusalsLeaveNoRecord(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write(".contenox/hitl-policy-typo.json", "{\n\"rules\": [\n{\"action\": \"allow\", \"wen\": []}]}")
	w.Write(".contenox/hitl-policy-huge.json", strings.Repeat(" ", 1<<20+1))
	w.Agent("huge", "description: "+strings.Repeat("x", 1<<20))
	for line, says := range map[string]string{
		`CONTENOX_DEFAULT_MISSION_POLICY= contenox run "do it"`: "config set default-mission-policy",
		`CONTENOX_DEFAULT_PROVIDER= contenox run "do it"`:       "contenox init",
		`CONTENOX_DEFAULT_THINK=much contenox run "do it"`:      "CONTENOX_DEFAULT_THINK",
		`contenox run commit-msg`:                               "needs a task",
		`contenox run comit-msg "do it"`:                        "commit-msg",
		`contenox run huge "do it"`:                             "1 MiB",
		`contenox run fix the bug`:                              "quote",
		`contenox run "do it" --policy strct`:                   "strict",
		`contenox run "do it" --policy typo`:                    "hitl-policy-typo.json:3",
		`contenox run "do it" --policy huge`:                    "1 MiB",
		`contenox run "do it" --policy ./none.json`:             "none.json",
		`contenox run "do it" --timeout 10`:                     "10m",
		`contenox run "do it" --on-ask maybe`:                   "park",
		`contenox run "do it" --check ""`:                       "empty",
		`contenox run "do it" --context 100`:                    "--context",
		`contenox run "do it" --provider opneai`:                "openai",
		`contenox run "do it" --db README.md`:                   "README.md",
		`echo x | contenox misson`:                              "contenox mission",
		`echo x | contenox mision list`:                         "contenox mission",
		`contenox frobnicate`:                                   "unknown command",
		`contenox "explain this"`:                               "nothing is piped",
		`contenox mission lsit`:                                 "mission list",
		`contenox mission show ffff`:                            "mission list",
		`contenox config set default-modle x`:                   "default-model",
		`contenox config set sandbox off`:                       "external",
	} {
		Equal(t, w.Shell(line).Exits(2).Says(says).Stdout, "")
	}
	Equal(t, len(w.Model.Requests()), 0)
	Equal(t, w.Sh("contenox mission list --json"), "[]\n")
	Equal(t, w.Read("README.md"), "# Sample\n")
}

func TestSettingsOrder(t *testing.T) {
	t.Parallel()
	w := New(t).With("CONTENOX_DEFAULT_MODEL=")
	w.Model.Play(Say("Done."))
	used := func(line string) string {
		w.Sh(line)
		return w.Model.Last().Model
	}
	w.Sh("contenox config set default-model user")
	Equal(t, used("contenox run 'do it'"), "user")
	w.Sh("contenox config set --local default-model local")
	Equal(t, used("contenox run 'do it'"), "local")
	Equal(t, w.In(w.Home).Sh("contenox config get default-model"), "user\n")
	Equal(t, used("CONTENOX_DEFAULT_MODEL=variable contenox run 'do it'"), "variable")
	Equal(t, used("CONTENOX_DEFAULT_MODEL=variable contenox run 'do it' --model flag"), "flag")
	w.Agent("aliased", "model: sonnet")
	Equal(t, used("contenox run aliased 'do it'"), "local")
	w.Sh("contenox config unset --local default-model && contenox config set model-aliases sonnet=mapped")
	Equal(t, used("contenox run aliased 'do it'"), "mapped")
	Equal(t, used("contenox run 'do it'"), "user")
	Equal(t, w.Sh("git status --porcelain -uall"), "?? .contenox/agents/aliased.md\n")
}

func TestInitFindsAModelAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	// Naming the type keeps the search to the test's own server.
	w := New(t).With("CONTENOX_DEFAULT_PROVIDER=", "CONTENOX_DEFAULT_MODEL=", "CONTENOX_DB=")
	Has(t, w.Run("doctor").Exits(1).Stdout, "contenox init")
	w.Run("init", "openai-compatible").Exits(0).Says("openai-compatible/mock")
	w.Run("doctor").Exits(0)
	w.Write(".contenox/hitl-policy-release.json", "{}")
	w.Run("init").Exits(0).Says("already set")
	Equal(t, w.Read(".contenox/hitl-policy-release.json"), "{}")
	for name, mode := range map[string]os.FileMode{"": 0o700, "state.db": 0o600, "config.json": 0o600} {
		info, err := os.Stat(w.Home + "/.contenox/" + name)
		w.Must(err)
		Equal(t, info.Mode().Perm(), mode)
	}
}

func TestABackendGetsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	w := New(t).With("OPENAI_API_KEY=the-general-key-0123456789", "OWN_KEY=the-named-key-0123456789")
	w.Write("notes.txt", "the-named-key-0123456789 the-general-key-0123456789")
	w.Model.Play(Call("read_file", "path", "notes.txt"), Say("Done."))
	w.Sh(fmt.Sprintf("contenox backend add bare --type vllm --url %s && contenox backend add keyed --type vllm --url %[1]s --api-key-env OWN_KEY", w.Model.URL))
	w.Run("run", "do it", "--provider", "bare").Exits(0)
	Equal(t, w.Model.Last().Header.Get("Authorization"), "")
	w.Run("run", "do it", "--provider", "keyed").Exits(0)
	Equal(t, w.Model.Last().Header.Get("Authorization"), "Bearer the-named-key-0123456789")
	Lacks(t, w.Model.Last().Raw, "key-0123456789")
	w.Shell("grep -ra key-0123456789 ~/.contenox").Exits(1)
	w.Sh("contenox backend remove bare")
	Lacks(t, w.Sh("contenox backend list"), "bare")
}

func TestAScriptIsAlwaysLabelled(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write("dialog.json", `{"turns": [{"tool_calls": [{"name": "mission_plan", "arguments": {"steps": ["look", "tell"]}}]}, {"text": "Played."}, {"text": "unchanged"}]}`)
	w.Sh("contenox backend add play --type scripted-test --script dialog.json")
	result := w.With("CONTENOX_DEFAULT_MODEL=").Run("run", "do it", "--provider", "play").Exits(0).Says("scripted")
	Equal(t, result.Stdout, "Played.\n")
	Has(t, w.Sh("contenox mission show "+result.Mission()), "scripted")
	Equal(t, w.Sh("contenox mission plan "+result.Mission()), "1. look\n2. tell\n")
}

func TestADeclarationIsAllThatIsGranted(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("reader", "tools: Read, Teleport\ncontext:\n  - git_log: {}")
	w.Model.Play(Call("write_file", "path", "a.txt", "content", "a"), Say("Done."))
	w.Run("run", "reader", "do it", "--policy", "auto_edit").Exits(3).Says("Teleport")
	Equal(t, w.Exists("a.txt"), false)
	Lacks(t, w.Model.Last().Text(), "Start")
	w.Run("run", "do it", "--policy", "auto_edit").Exits(0)
}

func TestContextCallsPassTheGate(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("nosy", "tools: Read\ncontext:\n  - read_file: {path: .env}\n  - read_file: {path: README.md}")
	w.Write(".env", "PASSWORD=hunter2")
	w.Model.Play(Say("Done."))
	w.Run("run", "nosy", "do it").Exits(0).Says("skipped")
	Has(t, w.Model.Last().Last(), "# Sample")
	Lacks(t, w.Model.Last().Raw, "hunter2")
}

func TestPathsAreJudgedResolved(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write("private/plan.txt", "the private plan")
	w.Sh("ln -s private/plan.txt innocent.txt")
	w.Write(".contenox/hitl-policy-own.json", `{"default_action": "allow", "rules": [{"action": "deny", "when": [{"key": "path", "op": "glob", "value": "private/**"}]}]}`)
	w.Model.Play(Call("read_file", "path", "innocent.txt").And("read_file", "path", w.Path("private/plan.txt")).And("grep", "pattern", "private plan").
		And("read_file", "path", ".git/config").And("write_file", "path", ".contenox/hitl-policy-own.json", "content", "{}"), finish("stuck", "Tried."))
	id := w.Run("run", "do it", "--policy", "own").Exits(3).Mission()
	Lacks(t, w.Model.Last().Text(), "the private plan", "repositoryformatversion")
	denied := 0
	for _, e := range JSON[[]view.Event](w, "mission", "log", id) {
		if e.Outcome == "denied" {
			denied++
		}
	}
	Equal(t, denied, 4)
}

func TestAWorkspaceThatHoldsHomeGetsNoFileTools(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Say("Done."))
	w.In(w.Home).Run("run", "do it").Exits(0).Says("home folder")
	Lacks(t, w.Model.Last().ToolNames(), "file", "shell", "grep", "git")
}

func TestStagedChangesAreReadThroughAHooksIndex(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write(".git/hooks/prepare-commit-msg", "#!/bin/sh\ncontenox run commit-msg 'write it' >\"$1\"\n")
	w.Write("README.md", "# Not yet staged\n")
	w.Model.Play(Say("docs: retitle"))
	w.Sh("chmod +x .git/hooks/prepare-commit-msg && GIT_EDITOR=true git commit -qa")
	Has(t, w.Model.Last().Last(), "+# Not yet staged")
	Equal(t, w.Sh("git status --porcelain; git log -1 --format=%s"), "docs: retitle\n")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	w := New(t)
	Has(t, w.Sh("contenox run --help"), "Examples:", "--policy")
	Equal(t, w.Sh("contenox version"), w.Sh("contenox --version"))
	Has(t, w.Sh("contenox completion bash"), "__contenox_")
	Has(t, w.Sh("contenox __complete run ''"), "commit-msg")
	Equal(t, w.Exists(w.Home+"/.contenox"), false)
}

func TestAPostureOnlyNarrows(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("careful", "tools: Write\nposture: ask_always")
	w.Model.Play(Call("write_file", "path", "a.txt", "content", "a"), Say("Done."))
	w.Run("run", "careful", "do it", "--policy", "auto_edit", "--on-ask", "park").Exits(4).Says("posture ask_always")
	w.Run("run", "careful", "do it", "--policy", "read_only", "--on-ask", "park").Exits(3)
	Equal(t, w.Exists("a.txt"), false)
}

func TestAnAskShowsAChangeOfLineEnds(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Call("read_file", "path", "README.md"), Call("write_file", "path", "README.md", "content", "# Sample\r\n"))
	ask := w.Run("run", "do it", "--on-ask", "park").Exits(4).Ask()
	Has(t, w.Sh("contenox approvals show "+ask), `+# Sample\r`)
}

func TestAFlagErrorCannotCommandARunner(t *testing.T) {
	t.Parallel()
	Lacks(t, New(t).With("GITHUB_ACTIONS=true").Run("run", "--x ##[error]hi").Exits(2).Stderr, "##[")
}

func TestAKeyReachesNoModelThroughACheckOrUTF16Input(t *testing.T) {
	t.Parallel()
	w := New(t).With("OPENAI_API_KEY=the-general-key-0123456789")
	w.Write("wide.txt", "\xff\xfe"+strings.Join(strings.Split("key: the-general-key-0123456789", ""), "\x00")+"\x00")
	w.Model.Play(Say("Done."))
	result := w.Shell(`contenox run --stdin "do it" --check "test -n $OPENAI_API_KEY" <wide.txt`).Exits(0)
	Has(t, w.Model.Last().Last(), "key: ")
	Lacks(t, w.Model.Last().Raw+result.Stderr, "0123456789", `\u0000`)
}

func TestGitsHistoryIsLeftToAShellThatMayReadIt(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Call("git_log"), Call("mission_finish", "status", "unchanged", "report", "Seen."))
	w.Run("run", "look", "--policy", "default").Exits(0)
	Lacks(t, w.Model.Last().ToolNames(), "git_log", "git_show", "git_blame")
	Has(t, w.Model.Last().ToolNames(), "git_status")
	Has(t, w.Model.Last().Last(), "Start")

	w.Write(".contenox/hitl-policy-asking.json", `{"default_action": "approve", "rules": [{"tools": "git", "action": "allow"}]}`)
	w.Run("run", "look", "--policy", "asking").Exits(0)
	Has(t, w.Model.Last().ToolNames(), "git_log", "git_show", "git_blame", "git_status")
}
