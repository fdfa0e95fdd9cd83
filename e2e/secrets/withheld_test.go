package secrets

import (
	"os"
	"strings"
	"testing"

	. "contenox/e2e/rig"
)

const password = "Kx9fakePassw0rd"

// results runs a mission that makes the calls, and returns all that the model was told.
func results(w *World, calls ...Reply) string {
	w.T.Helper()
	w.Model.Play(append(calls, giveUp)...)
	w.Run("run", "look", "--policy", "auto_edit", "--on-ask", "deny")
	return w.Model.Last().Text()
}

func TestABuildFindsStandInsForWithheldFiles(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write(".env", "MODE=default\n")
		w.Write("testdata/server.key", "fixture\n")
		w.Sh("git add . && git commit -qm Defaults")
		w.Write(".env", "MODE=mine\n")
		w.Write(".npmrc", "legacy-peer-deps=true\n_authToken=onlyletters\n")
		w.Write("web/.npmrc", "engine-strict=true\n")
		told := results(w, shell("sh -c 'cat .env .npmrc testdata/server.key'; git status --short"),
			shell("git archive HEAD >/dev/null && echo archived | rev"),
			Call("read_file", "path", "web/.npmrc"), shell("echo x >> .env"))
		Has(t, told, "MODE=default", "legacy-peer-deps", "fixture", "engine-strict", "devihcra")
		Lacks(t, told, "mine", "onlyletters", "D .env")
		Equal(t, w.Read(".env"), "MODE=mine\n")
	})
}

func TestAFileThatBecomesSecretDuringAMissionIsWithheld(t *testing.T) {
	atEachTier(t, func(t *testing.T, w *World) {
		w.Write("svc/.npmrc", "early=1\n")
		w.Write("svc/dev.conf", "early=2\n")
		w.Model.Answer(func(r Request) Reply {
			switch r.Turn() {
			case 1:
				w.Write("svc/deep/.env", "late=1\n")
				w.Write("svc/.npmrc", "password=late\n")
				w.Write("svc/dev.conf", "late=2\n")
				w.Write(".env.staged", "late=3\n")
				w.Must(os.Symlink("dev.conf", w.Path("svc/.env")))
				w.Sh("git add .env.staged")
			case 2:
				return giveUp
			}
			return shell("sh -c 'grep -R = svc; git cat-file --batch-all-objects --batch'; cat README.md")
		})
		w.Run("run", "look", "--policy", "auto_edit")
		Has(t, w.Model.Last().Text(), "early=1", "early=2")
		Has(t, w.Model.Last().Last(), "# Sample")
		Lacks(t, w.Model.Last().Last(), "late")
	})
}

func TestAPasswordIsRedactedFromOtherFilesUntilAPersonLetsItBeRead(t *testing.T) {
	t.Parallel()
	w := at(t, "auto")
	w.Write(".env", "DB_PASSWORD="+password+"\nMODE=development1\n")
	w.Write("debug.log", "connecting with "+password+" in development1\n")
	told := results(w, Call("read_file", "path", "debug.log"), shell("cat debug.log"))
	Equal(t, strings.Count(told, "connecting with [redacted by contenox: key] in development1"), 2)

	w.Model.Play(Call("read_file", "path", ".env"), giveUp)
	w.Run("approvals", "respond", w.Run("run", "look", "--on-ask", "park").Ask(), "--approve")
	Has(t, w.Model.Last().Last(), password)
}

func TestAnswersAndChecksAreRedactedInTheRecord(t *testing.T) {
	t.Parallel()
	w := at(t, "auto")
	token := "ghp_" + strings.Repeat("a1B2", 9)
	w.Model.Play(Call("write_file", "path", "a", "content", "1"), Call("write_file", "path", "b", "content", "1"),
		Call("mission_finish", "status", "landed", "report", "Done."))
	first := w.Run("run", "write", "--on-ask", "park", "--check", "T="+token+"; test ${#T} = 40 && test -e b")
	w.Run("approvals", "respond", first.Ask(), "--deny", "--reason", "use "+token)
	for _, ask := range JSON[[]struct{ ID string }](w, "approvals", "list") {
		w.Run("approvals", "respond", ask.ID, "--approve")
	}
	export := w.Run("mission", "export", first.Mission()).Exits(0).Stdout
	Has(t, export, `"passed":true`, "use [redacted") // Another process ran the check as it was typed.
	Lacks(t, export+w.Model.Last().Raw+w.Run("approvals", "show", first.Ask()).Stdout, token)
	Equal(t, w.Shell("grep -rl "+token+" ~/.contenox").Stdout, "")
}

func TestARestrictionThatCannotMatchStopsTheRun(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write(".contenox/hitl-policy-e.json", `{"rules": [{"tools": "filesystem", "action": "deny"}]}`)
	w.Run("run", "look", "--policy", "e").Exits(2).Says("would stop nothing", "local_fs")
	Equal(t, len(w.Model.Requests()), 0)
}

func TestWritingWhatOtherToolsRunAsks(t *testing.T) {
	t.Parallel()
	w := at(t, "auto")
	targets := []string{"tools/hook", "tools/lint.sh", "tools/show.py", "docs/guide.md", "tools/server.js"}
	w.Write("tools/server.js", "1\n")
	w.Write(w.Home+"/.contenox/config.json", `{"mcp": {"own": {"command": "node", "args": ["tools/server.js"]}}}`)
	w.Write("tools/hook", "#!/bin/sh\n./tools/lint.sh\n")
	w.Sh("echo 1 | tee tools/lint.sh tools/show.py && ln -s docs/guide.md CLAUDE.md && " +
		"mkdir -p .git/hooks && ln -s ../../tools/hook .git/hooks/pre-commit && git config diff.x.textconv 'python3 tools/show.py'")
	var reads, writes Reply
	for _, name := range append(targets, ".vscode/tasks.json", ".claude/settings.json") {
		reads = reads.And("read_file", "path", name)
		writes = writes.And("write_file", "path", name, "content", "agent\n").
			And("local_shell", "command", "mkdir -p $(dirname "+name+") && echo agent > "+name)
	}
	results(w, reads, writes.And("write_file", "path", "tools/other.sh", "content", "agent\n"))
	Equal(t, w.Sh("grep -Rsl --exclude-dir=.git agent .; true"), "./tools/other.sh\n")
}

func TestAPipedPasswordIsRedactedForAnAgentWithoutTools(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Agent("filter", "tools: []")
	w.Write("svc/api/.env", "DB_PASSWORD="+password+"\n")
	w.Write(w.Home+"/loose/svc/.env", "DB_PASSWORD="+password+"\n")
	w.In(w.Home+"/loose").Agent("filter", "tools: []")
	for _, place := range []*World{w, w.In(w.Home + "/loose")} {
		w.Model.Play(Say("Fine."))
		place.Shell("echo connecting with " + password + " | contenox run filter explain --stdin").Exits(0)
		Equal(t, w.Model.Last().ToolNames(), "mission_finish")
		Has(t, w.Model.Last().Text(), "connecting with [redacted")
	}
}

func TestWritingWhatInstructionsImportAsks(t *testing.T) {
	t.Parallel()
	w := at(t, "auto")
	w.Write("svc/CLAUDE.md", "Follow @../docs/style.md, and look in @../src. `@../quoted.md`\n")
	w.Write("docs/style.md", "See @later.md\n")
	writes := Call("local_shell", "command", "echo agent >> docs/style.md").And("read_file", "path", "docs/style.md")
	for _, name := range []string{"docs/style.md", "docs/later.md", "src/main.go", "quoted.md"} {
		writes = writes.And("write_file", "path", name, "content", "agent\n")
	}
	results(w, writes)
	Equal(t, w.Sh("grep -Rsl --exclude-dir=.git agent . | sort"), "./quoted.md\n./src/main.go\n")
}
