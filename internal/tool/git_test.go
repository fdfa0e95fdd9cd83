package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"contenox/internal/gittest"
	"contenox/internal/policy"
	"contenox/internal/workspace"
)

func gitEnv(t testing.TB, root string) *Env {
	t.Helper()
	w, err := workspace.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	envelope, err := policy.Load(policy.Frozen{Name: "test", Content: `{"rules": []}`})
	if err != nil {
		t.Fatal(err)
	}
	return &Env{Workspace: w, Envelope: envelope, Inventory: w.Inventory(envelope), Budget: 16000}
}

func tryGit(env *Env, name, args string) (Result, error) {
	tool, _ := BuiltIn(name)
	prepared, err := tool.Prepare(context.Background(), env, json.RawMessage(args))
	if err != nil {
		return Result{}, err
	}
	return prepared.Run(context.Background())
}

// wantGit runs a tool and checks its text for each of want; one that starts with ! must be nowhere.
func wantGit(t testing.TB, env *Env, name, args string, want ...string) Result {
	t.Helper()
	result, err := tryGit(env, name, args)
	if err != nil {
		t.Fatalf("%s %s: %v", name, args, err)
	}
	if len(result.Text) > env.Budget {
		t.Errorf("%s %s: %d bytes, over the budget of %d", name, args, len(result.Text), env.Budget)
	}
	for _, s := range want {
		if absent, ok := strings.CutPrefix(s, "!"); ok && strings.Contains(result.Text+result.More, absent) || !ok && !strings.Contains(result.Text, s) {
			t.Errorf("%s %s: want %q in:\n%.3000s", name, args, s, result.Text)
		}
	}
	return result
}

func wantGitError(t *testing.T, env *Env, name, args, want string) {
	t.Helper()
	if result, err := tryGit(env, name, args); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s %s: got %q, %v; want an error with %q", name, args, result.Text, err, want)
	}
}

func TestGitSchemasAreSmall(t *testing.T) {
	size := 0
	for _, name := range []string{"git_status", "git_diff", "git_log", "git_show", "git_blame"} {
		tool, _ := BuiltIn(name)
		d := tool.Describe()
		size += len(d.Name) + len(d.Description) + len(d.Schema)
	}
	if t.Log(size); size > 1600 {
		t.Errorf("%d bytes", size)
	}
}

func TestGitToolsIgnoreSettingsAndRunNothing(t *testing.T) {
	r := gittest.New(t)
	r.Commit("first\n\nWhy it was done.", "a b.txt", "one\n", "é.txt", "x\n", "q\"\t.txt", "x\n", "same", "x\n", "old", "moved\n", "link", "x\n", ".gitattributes", "* diff=x\n")
	r.Git("mv", "old", "new name")
	r.Write("a b.txt", "staged\n")
	r.Git("add", ".")
	r.Write("a b.txt", "unstaged\n-- x\n", "é.txt", "y\n", "q\"\t.txt", "y\n", "same", "x\n", "fresh", "x\n")
	r.Must(errors.Join(os.Remove(r.Path("link")), os.Symlink("same", r.Path("link"))))
	run := "touch " + r.Path("ran") + ";:"
	for key, value := range map[string]string{"diff.external": run, "diff.x.textconv": run, "diff.x.command": run, "core.fsmonitor": run, "core.pager": run,
		"diff.noprefix": "true", "color.ui": "always", "color.diff": "always", "log.showSignature": "true", "format.pretty": "raw",
		"status.showUntrackedFiles": "no", "blame.ignoreRevsFile": "absent"} {
		r.Git("config", key, value)
	}
	t.Setenv("GIT_DIR", t.TempDir())
	env, index := gitEnv(t, r.Dir), r.Read(".git/index")
	result := wantGit(t, env, "git_diff", `{}`, "Staged: 2 files, 1 renamed, +1 -1", "R old -> new name", "Unstaged: 4 files", "M a b.txt +2 -1", "M link", "M é.txt", "1 untracked file", "!M same", "!\x1b")
	if want := []string{"a b.txt", "link", "new name", "q\"\t.txt", "é.txt"}; !slices.Equal(result.Seen.Whole, want) || !slices.Equal(result.Seen.Changed, want) {
		t.Errorf("seen %+v", result.Seen)
	}
	wantGit(t, env, "git_diff", `{"staged":true}`, "+staged", "!unstaged")
	if seen := wantGit(t, env, "git_diff", `{"stat":true}`, "M a b.txt", "!@@").Seen; len(seen.Whole) > 0 {
		t.Errorf("statistics counted as reading %v", seen.Whole)
	}
	wantGit(t, env, "git_status", `{}`, "Branch: main", "2 staged, 4 unstaged, 1 untracked", "R old -> new name")
	wantGit(t, env, "git_log", `{}`, "1 commit", "Test: first\n  Why it was done.")
	wantGit(t, env, "git_show", `{"ref":"HEAD"}`, "Why it was done.", "+one")
	wantGit(t, env, "git_show", `{"ref":"HEAD:a b.txt"}`, "one\n", "!+one")
	wantGit(t, env, "git_blame", `{"path":"a b.txt","start_line":2,"end_line":9}`, "Not committed\n2\t-- x", "!unstaged")
	wantGitError(t, env, "git_show", `{"ref":"--output=ran"}`, "not a ref")
	wantGitError(t, env, "git_log", `{"range":"HEAD..--output=ran"}`, "not a ref")
	if _, err := os.Stat(r.Path("ran")); err == nil || r.Read(".git/index") != index {
		t.Error("a read ran a program or wrote the index")
	}
}

func TestGitToolsDoNotEnterANestedRepository(t *testing.T) {
	r := gittest.New(t)
	r.Write("sub/f", "x\n", "sub/.gitattributes", "* filter=x\n")
	sub := gittest.At(t, r.Path("sub"))
	sub.Git("init", "-q")
	sub.Commit("inner")
	r.Commit("outer", ".gitmodules", "[submodule \"sub\"]\npath = sub\nurl = ./sub\nignore = none\n")
	sub.Git("config", "filter.x.clean", "touch "+r.Path("ran")+"; cat")
	r.Write("sub/f", "y\n")
	env := gitEnv(t, r.Dir)
	wantGit(t, env, "git_status", `{}`, "Nothing")
	wantGit(t, env, "git_diff", `{}`, "Unstaged: no changes")
	wantGit(t, env, "git_diff", `{"base":"main"}`, "no changes")
	if _, err := os.Stat(r.Path("ran")); err == nil {
		t.Error("the nested repository's filter ran")
	}
}

func TestGitToolsWithholdEverySpelling(t *testing.T) {
	r := gittest.New(t)
	r.Commit("root", "a", "a\n")
	r.Git("checkout", "-qb", "side")
	r.Commit("secret", ".env", "KEY=hunter2\nB=1\nC=2\nD=3\n")
	blob := r.Git("rev-parse", "HEAD:.env")
	r.Git("checkout", "-q", "main")
	r.Git("merge", "-q", "--no-ff", "-m", "merge", "side")
	env := gitEnv(t, r.Dir)
	for _, args := range []string{`{"ref":"HEAD"}`, `{"ref":"side"}`, `{"ref":"HEAD:"}`, `{"ref":"HEAD","path":"."}`} {
		wantGit(t, env, "git_show", args, ".env", "withheld", "!hunter2")
	}
	show, _ := BuiltIn("git_show")
	for _, args := range []string{`{"ref":"HEAD:.env"}`, `{"ref":"HEAD:./.env"}`, `{"ref":"HEAD","path":"x/../.env"}`} {
		prepared, err := show.Prepare(t.Context(), env, json.RawMessage(args))
		if r.Must(err); env.Envelope.Decide(prepared.Call).Action != policy.Approve {
			t.Errorf("%s names the file, and must ask", args)
		}
		wantGit(t, env, "git_show", args, "hunter2") // as run once a person agrees
	}
	fenced := *env
	var err error
	fenced.Envelope, err = policy.Load(policy.Frozen{Name: "test", Content: `{"rules": [{"tool": "read_file", "action": "deny", "when": [{"key": "path", "op": "eq", "value": "a"}]}]}`})
	r.Must(err)
	wantGit(t, &fenced, "git_show", `{"ref":"HEAD:a"}`, "withheld")
	wantGitError(t, env, "git_show", `{"ref":"`+blob+`"}`, "no commit")
	wantGitError(t, env, "git_show", `{"ref":":.env"}`, "give a commit")
	wantGitError(t, env, "git_diff", `{"range":"HEAD:a..HEAD:.env"}`, "no commit")
	r.Git("mv", ".env", "notes")
	r.Commit("move", "notes", "KEY=hunter2\nB=1\nC=2\nD=4\n")
	for _, args := range []string{`{"range":"HEAD~..HEAD"}`, `{"range":"HEAD~..HEAD","path":"notes"}`} {
		if seen := wantGit(t, env, "git_diff", args, "withheld", "!hunter2").Seen; seen.Excepted["notes"] != "withheld" {
			t.Errorf("seen %+v", seen)
		}
	}
	wantGit(t, env, "git_blame", `{"path":"notes"}`, "D=4", "!hunter2")
}

func TestGitToolsStayInASubfolder(t *testing.T) {
	r := gittest.New(t)
	r.Commit("both", "ws/in", "inside\n", "ws2/out", "outside\n")
	r.Write("ws/in", "changed\n", "ws2/out", "outside 2\n", "ws2/new", "x")
	env := gitEnv(t, r.Path("ws"))
	wantGit(t, env, "git_diff", `{}`, "+++ b/in", "!ws2", "!outside")
	wantGit(t, env, "git_status", `{}`, "M in\n", "!ws2")
	wantGit(t, env, "git_show", `{"ref":"HEAD"}`, "A in ", "!outside")
	wantGit(t, env, "git_show", `{"ref":"HEAD:in"}`, "inside")
	wantGit(t, env, "git_show", `{"ref":"HEAD:ws2/out"}`, "not a file", "!outside")
	wantGit(t, env, "git_blame", `{"path":"in"}`, "changed")
	if _, err := tryGit(env, "git_show", `{"ref":"HEAD:../ws2/out"}`); !errors.As(err, new(*Refusal)) {
		t.Errorf("got %v", err)
	}
}

func TestGitToolsInOrdinaryCheckouts(t *testing.T) {
	r := gittest.New(t)
	env := gitEnv(t, r.Dir)
	r.Write("a", "a\n")
	r.Git("add", "a")
	wantGit(t, env, "git_diff", `{}`, "A a +1")
	wantGit(t, env, "git_log", `{}`, "no commit yet")
	r.Commit("root")
	r.Git("checkout", "-qb", "topic")
	r.Commit("work", "b", "committed\n")
	r.Git("checkout", "-q", "main")
	r.Commit("moved on", "b", "theirs\n")

	clone := gittest.At(t, t.TempDir())
	clone.Git("clone", "-q", "--depth=1", "--no-single-branch", "-b", "topic", "file://"+r.Dir, ".")
	clone.Git("checkout", "-q", "--detach")
	clone.Write("a", "uncommitted\n")
	wantGitError(t, gitEnv(t, clone.Dir), "git_diff", `{"base":"main"}`, "git fetch --unshallow")
	wantGit(t, gitEnv(t, clone.Dir), "git_log", `{}`, "shallow")
	clone.Git("fetch", "-q", "--unshallow", "origin")
	wantGit(t, gitEnv(t, clone.Dir), "git_diff", `{"base":"auto"}`, "Since main", "+committed", "+uncommitted", "!theirs")

	linked := t.TempDir()
	r.Git("worktree", "add", "-q", linked, "topic")
	wantGit(t, gitEnv(t, linked), "git_diff", `{"range":"main...topic"}`, "+committed", "!theirs")

	r.Write("a", "through the hook\n", ".git/hook-index", r.Read(".git/index"))
	add := r.Command("add", "a")
	add.Env = append(add.Env, "GIT_INDEX_FILE="+r.Path(".git/hook-index"))
	r.Must(add.Run())
	wantGit(t, env, "git_diff", `{"staged":true}`, "no changes")
	env.GitIndex = ".git/hook-index"
	wantGit(t, env, "git_diff", `{"staged":true}`, "+through the hook")

	env.GitIndex = ""
	_ = r.Command("merge", "topic").Run() // it conflicts
	wantGit(t, env, "git_diff", `{}`, "U b ", "+<<<<<<<")
	wantGit(t, env, "git_status", `{}`, "In conflict:\nb")
	wantGitError(t, gitEnv(t, t.TempDir()), "git_log", `{}`, "not in a git repository")
}

func TestGitDiffOfFiveThousandFiles(t *testing.T) {
	r := gittest.New(t)
	r.Write("package-lock.json", strings.Repeat("\"locked\": 1,\n", 9000), "app.js", strings.Repeat("x", 200000)+"\n", "logo", "\x00\x01", "long.txt", strings.Repeat("a line\n", 9000))
	r.Git("add", ".")
	var entries strings.Builder
	blob := r.Feed("package p\n", "hash-object", "-w", "--stdin")
	for i := range 5000 {
		fmt.Fprintf(&entries, "100644 %s\tsrc/p%d/f%d.go\n", blob, i%10, i)
	}
	r.Feed(entries.String(), "update-index", "--index-info")
	env := gitEnv(t, r.Dir)
	result := wantGit(t, env, "git_diff", `{"staged":true}`, "Staged: 5004 files", "src/p7/ 500 files", "Left out (lock or generated): 1 file: package-lock.json",
		"Left out (no room", "diff --git a/src/p9/", "!\"locked\"", "!"+strings.Repeat("x", 300))
	seen := result.Seen
	if seen.Excepted["app.js"] != "generated" || seen.Excepted["logo"] != "binary" || seen.Excepted["package-lock.json"] != "generated" {
		t.Errorf("excepted %v", seen.Excepted)
	}
	reached := map[string]bool{}
	for _, name := range seen.Whole {
		reached[name] = strings.Contains(result.Text, "+++ b/"+name+"\n")
	}
	for _, span := range seen.Spans {
		reached[span.Path] = strings.HasPrefix(result.More[span.From:span.To], "diff --git a/"+span.Path+" ")
	}
	for _, name := range seen.Changed {
		if !reached[name] && seen.Excepted[name] == "" {
			t.Fatalf("%s is neither shown, in the cut text nor excepted", name)
		}
	}
	wantGit(t, env, "git_diff", `{"staged":true,"path":"package-lock.json"}`, `+"locked"`)
	one := wantGit(t, env, "git_diff", `{"staged":true,"path":"long.txt"}`, "+a line")
	if n := strings.Count(one.Text+one.More, "+a line\n"); n != 9000 || len(one.Seen.Whole) > 0 {
		t.Errorf("%d lines, whole %v", n, one.Seen.Whole)
	}
	for _, env.Budget = range []int{1000, 4000} {
		wantGit(t, env, "git_diff", `{}`, "Staged: 5004 files", "Left out")
		wantGit(t, env, "git_status", `{}`, "5004 staged", "Left out")
	}
}

func gitHistory(t testing.TB, commits int) *gittest.Repo {
	r := gittest.New(t)
	var script strings.Builder
	for i := range commits + 1 {
		message := fmt.Sprintf("change %d\n\n%s\nBREAKING CHANGE: number %d\n", i, strings.Repeat("why ", 150), i)
		fmt.Fprintf(&script, "commit refs/heads/main\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata %d\n%s\n", i+1, 1700000000+i, len(message), message)
	}
	r.Feed(script.String()+"reset refs/tags/v1\nfrom :1\n", "fast-import", "--quiet")
	return r
}

func TestGitLogOfALongRange(t *testing.T) {
	env := gitEnv(t, gitHistory(t, 2000).Dir)
	result := wantGit(t, env, "git_log", `{"range":"v1..HEAD"}`, "2000 commits", "change 2000\n", "ask with skip")
	if n := strings.Count(result.Text+result.More, " change "); n != 2000 {
		t.Errorf("%d subjects", n)
	}
	wantGit(t, env, "git_log", `{"range":"v1..","n":100,"skip":10}`, "2000 commits", "skip 110", "BREAKING CHANGE: number 1990", "change 1891\n", "Left out: the body of", "!change 1890")
	wantGit(t, env, "git_log", `{}`, "2001 commits", "skip 20", "!cut")
	wantGit(t, env, "git_log", `{"range":"v1"}`, "(tag: v1)")
}

func BenchmarkGitLog20000(b *testing.B) {
	env := gitEnv(b, gitHistory(b, 20000).Dir)
	for b.Loop() {
		wantGit(b, env, "git_log", `{"range":"v1..HEAD"}`, "20000 commits")
	}
}

func BenchmarkGitDiff50MB(b *testing.B) {
	r := gittest.New(b)
	r.Write("minified", strings.Repeat("x", 17<<20), "data", strings.Repeat(strings.Repeat("y", 63)+"\n", 33<<14))
	r.Git("add", ".")
	env := gitEnv(b, r.Dir)
	for b.Loop() {
		wantGit(b, env, "git_diff", `{"staged":true}`, "only the first MiB")
	}
}
