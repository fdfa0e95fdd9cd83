package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"contenox/internal/blob"
	"contenox/internal/change"
	"contenox/internal/gittest"
	"contenox/internal/mission"
	"contenox/internal/policy"
	"contenox/internal/secret"
	"contenox/internal/workspace"
)

// A desk is a folder with the tools' Env on it.
type desk struct {
	*gittest.Repo
	t   testing.TB
	env *Env
}

// deskAt has an envelope that allows whatever the rules leave open.
func deskAt(t testing.TB, repo *gittest.Repo, rules string) *desk {
	w, err := workspace.Open(repo.Dir, repo.Path("state.db"))
	repo.Must(err)
	t.Cleanup(func() { repo.Must(w.Close()) })
	frozen, err := policy.Freeze("hitl-policy-test.json", []byte(`{"default_action": "allow", "rules": [`+rules+`]}`), false)
	repo.Must(err)
	envelope, err := policy.Load(frozen)
	repo.Must(err)
	seenAll := func(string, change.Sum) mission.Sight { return mission.WhollyRead }
	return &desk{repo, t, &Env{Workspace: w, Envelope: envelope, Inventory: w.Inventory(envelope), Budget: 4000, Blobs: &blob.Store{Dir: t.TempDir()}, Sight: seenAll}}
}

func newDesk(t testing.TB, files ...string) *desk {
	repo := gittest.New(t)
	repo.Write(files...)
	return deskAt(t, repo, `{"tool": "read_file", "action": "deny", "when": [{"key": "path", "op": "glob", "value": "private/**"}]}`)
}

// prepare takes the arguments as name, value, name, value.
func (d *desk) prepare(name string, pairs ...any) (*Prepared, error) {
	args := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0].(string)] = pair[1]
	}
	encoded, err := json.Marshal(args)
	d.Must(err)
	return builtIn[name].Prepare(d.t.Context(), d.env, encoded)
}

func (d *desk) try(name string, pairs ...any) (Result, error) {
	prepared, err := d.prepare(name, pairs...)
	if err != nil {
		return Result{}, err
	}
	return d.run(prepared)
}

// run performs a call, and applies what it proposes.
func (d *desk) run(prepared *Prepared) (Result, error) {
	result, err := prepared.Run(d.t.Context())
	if err != nil {
		return result, err
	}
	return result, d.env.Workspace.Apply(d.t.Context(), result.Set, d.env.Blobs)
}

func (d *desk) do(name string, pairs ...any) Result {
	d.t.Helper()
	result, err := d.try(name, pairs...)
	if err != nil {
		d.t.Fatalf("%s %v: %v", name, pairs, err)
	}
	return result
}

func (d *desk) gives(want, name string, pairs ...any) {
	d.t.Helper()
	if got := d.do(name, pairs...).Text; got != want {
		d.t.Errorf("%s %v gave\n%q, want\n%q", name, pairs, got, want)
	}
}

func (d *desk) fails(saying, name string, pairs ...any) {
	d.t.Helper()
	if result, err := d.try(name, pairs...); err == nil || !strings.Contains(err.Error(), saying) {
		d.t.Errorf("%s %v gave %q, %v; want an error with %q", name, pairs, result.Text, err, saying)
	}
}

func (d *desk) refuses(name string, pairs ...any) {
	d.t.Helper()
	if _, err := d.try(name, pairs...); !errors.As(err, new(*Refusal)) {
		d.t.Errorf("%s %v gave %v; want a refusal", name, pairs, err)
	}
}

func TestFileAndWebSchemasStaySmall(t *testing.T) {
	size := 0
	for _, name := range []string{"read_file", "write_file", "edit_file", "find_files", "grep", "web_get"} {
		described := builtIn[name].Describe()
		size += len(described.Name) + len(described.Description) + len(described.Schema)
	}
	if t.Log(size); size > 1600 {
		t.Errorf("they take %d bytes", size)
	}
}

func TestTheFloor(t *testing.T) {
	d := newDesk(t, "src/a.txt", "a", "state.db-wal", "", "shared/agents/a.md", "", "sub/.git/config", "")
	d.Git("config", "core.hooksPath", "tools/hooks")
	for link, target := range map[string]string{"out": t.TempDir(), "g": ".git", ".contenox": "shared", "sub/.contenox": "../src", "alias": "src/a.txt"} {
		d.Must(os.Symlink(target, d.Path(link)))
	}
	for _, path := range []string{"../x", "out/x", "state.db-wal", ".git", ".git/config", ".GIT/config", "g/config", "sub/.git/config", d.Path(".git/config")} {
		d.refuses("read_file", "path", path)
		d.refuses("grep", "pattern", "a", "path", path)
		d.refuses("find_files", "pattern", "*", "path", path)
		d.refuses("write_file", "path", path, "content", "x")
	}
	for _, path := range []string{".contenox/new.json", "shared/agents/a.md", "sub/.contenox/a.txt", ".claude/agents/x.md", "new/.git", "tools/hooks/pre-commit"} {
		d.refuses("write_file", "path", path, "content", "x")
		d.refuses("edit_file", "path", path, "old_string", "", "new_string", "x")
	}
	d.env.WriteDir, d.env.limits = "src", nil
	d.refuses("write_file", "path", "src2/x", "content", "x")
	prepared, err := d.prepare("write_file", "path", d.Path("alias"), "content", "x")
	if d.Must(err); prepared.Call.Args["path"] != "src/a.txt" {
		t.Errorf("the envelope is asked about %v", prepared.Call.Args)
	}
}

func TestAGitFolderByAnotherNameIsUnderTheFloor(t *testing.T) {
	d := newDesk(t)
	d.Git("init", "--separate-git-dir", d.Path("store"))
	d.refuses("read_file", "path", "store/config")
	d.refuses("write_file", "path", "store/hooks/pre-commit", "content", "x")
	d.gives("No matches.\n", "grep", "pattern", "core")
}

func TestReadFile(t *testing.T) {
	d := newDesk(t, "a.txt", "one\n\nthree", "saved.txt", "\uFEFFone\r\n\r\nthree\r\n", "wide.txt", "\xff\xfeo\x00k\x00",
		"latin.txt", "caf\xe9\n", "empty", "", "dir/b.bin", "a\x00b", "dir/sub/c", "", "dir/new\nline", "")
	d.Must(syscall.Mkfifo(d.Path("fifo"), 0o600))
	d.gives("1\tone\n2\t\n3\tthree\n", "read_file", "path", "a.txt")
	d.gives("1\tone\n2\t\n3\tthree\n", "read_file", "path", "saved.txt", "end_line", -1)
	d.gives("1\tok\n", "read_file", "path", "wide.txt")
	d.gives("1\tcaf\uFFFD\n", "read_file", "path", "latin.txt")
	d.gives("2\t\n3\tthree\n", "read_file", "path", "a.txt", "start_line", 2, "end_line", 9)
	d.gives("[the file is empty]", "read_file", "path", "empty")
	d.gives("\"new\\nline\"\nb.bin\nsub/", "read_file", "path", "dir")
	d.fails("only 3 lines", "read_file", "path", "a.txt", "start_line", 4)
	d.fails("binary", "read_file", "path", "dir/b.bin")
	d.fails("not a regular file", "read_file", "path", "fifo")
	d.fails("does not exist", "read_file", "path", "absent")
	for lines, whole := range map[[2]int]bool{{0, 0}: true, {1, 3}: true, {1, 2}: false, {2, 0}: false} {
		if seen := d.do("read_file", "path", "a.txt", "start_line", lines[0], "end_line", lines[1]).Seen; (seen.Whole != nil) != whole {
			t.Errorf("lines %v count as %+v", lines, seen)
		}
	}
}

func TestPagesOfABigFileAddUpToIt(t *testing.T) {
	var content, want, got strings.Builder
	for n := 1; n <= 3000; n++ {
		fmt.Fprintf(&content, "line é %d\n", n)
		fmt.Fprintf(&want, "%d\tline é %d\n", n, n)
	}
	d := newDesk(t, "big.txt", content.String())
	for next := 1; next > 0; {
		result := d.do("read_file", "path", "big.txt", "start_line", next)
		if len(result.Text) > d.env.Budget || result.Seen.Whole != nil {
			t.Fatalf("a page has %d bytes and counts as %+v", len(result.Text), result.Seen)
		}
		page, note, _ := strings.Cut(result.Text, "[")
		got.WriteString(page)
		_, note, _ = strings.Cut(note, "start_line=")
		if _, err := fmt.Sscanf(note, "%d]", &next); err != nil {
			break
		}
	}
	if got.String() != want.String() {
		t.Error("the pages differ from the file")
	}
}

func TestALongLineIsCutUnlessAskedForAlone(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	d := newDesk(t, "min.js", long+"\nend\n")
	if result := d.do("read_file", "path", "min.js"); len(result.Text) > d.env.Budget || result.Seen.Whole != nil ||
		!strings.Contains(result.Text, "cut from 200000 bytes") || !strings.HasSuffix(result.Text, "2\tend\n") {
		t.Errorf("got %q", result.Text)
	}
	d.gives("1\t"+long+"\n", "read_file", "path", "min.js", "start_line", 1, "end_line", 1)
}

func TestAWriteIsPreparedAndThenDoneOnlyIfNothingChanged(t *testing.T) {
	d := newDesk(t, "a.txt", "old\n")
	prepared, err := d.prepare("write_file", "path", "a.txt", "content", "new\n")
	d.Must(err)
	want := mission.FileChange{Path: "a.txt", Before: workspace.Sum([]byte("old\n")), After: workspace.Sum([]byte("new\n"))}
	if prepared.Effect != mission.FileEffect || *prepared.File != want || prepared.Call.Args["content"] != "new\n" ||
		prepared.Detail != "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n" || d.Read("a.txt") != "old\n" {
		t.Errorf("prepared %+v", prepared)
	}
	d.Write("a.txt", "theirs\n")
	if _, err := d.run(prepared); !errors.As(err, new(*workspace.Conflict)) || d.Read("a.txt") != "theirs\n" {
		t.Errorf("got %v", err)
	}
	if changed := d.do("write_file", "path", "new/b.txt", "content", "").Set.Paths(); !slices.Equal(changed, []string{"new", "new/b.txt"}) {
		t.Errorf("changed %v", changed)
	}
	huge, err := d.prepare("write_file", "path", "huge", "content", strings.Repeat("line\n", 100_000))
	if d.Must(err); huge.Call.Args["content"] != nil || len(huge.Detail) > 257<<10 || !strings.Contains(huge.Detail, "is cut here") {
		t.Errorf("a huge write has a detail of %d bytes", len(huge.Detail))
	}
}

func TestAFileKeepsItsForm(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct{ before, edited, written string }{
		{"a\nb\n", "a\nx\ny\n", "x\ny\n"},
		{"\uFEFFa\r\nb\r\n", "\uFEFFa\r\nx\r\ny\r\n", "\uFEFFx\r\ny\r\n"},
		{"\xe9\na\r\nb\n\xe9", "\xe9\na\r\nx\ny\n\xe9", "x\ny\n"},
		{"\xff\xfea\x00\n\x00b\x00", "\xff\xfea\x00\n\x00x\x00\n\x00y\x00", "\xff\xfex\x00\n\x00y\x00\n\x00"},
	} {
		d.Write("f", c.before)
		if d.do("edit_file", "path", "f", "old_string", "a\nb", "new_string", "a\nx\ny"); d.Read("f") != c.edited {
			t.Errorf("%q was edited to %q", c.before, d.Read("f"))
		}
		if d.do("write_file", "path", "f", "content", "x\ny\n"); d.Read("f") != c.written {
			t.Errorf("%q was written as %q", c.before, d.Read("f"))
		}
	}
}

func TestAChangeThatCannotBeMadeSaysWhy(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1", 18)
	content := "aaa\n\tindented\ncaf\xe9\ntoken = " + token + "\n"
	d := newDesk(t, "f", content, "bin", "\x00", "dir/x", "")
	for _, c := range [][3]string{
		{"aa", "b", "2 times"}, {"absent", "b", "does not have"}, {"aaa indented", "b", "other spaces"}, {"", "b", "not empty"}, {"a", "a", "the same"},
		{"caf\uFFFD", "b", "not UTF-8"}, {secret.Redact(token, nil), "b", "redaction mark"}, {"token", secret.Redact(token, nil), "redaction mark"},
	} {
		d.fails(c[2], "edit_file", "path", "f", "old_string", c[0], "new_string", c[1])
	}
	d.fails("redaction mark", "write_file", "path", "f", "content", secret.Redact("token = "+token, nil))
	d.fails("not UTF-8", "write_file", "path", "f", "content", "caf\uFFFD")
	d.fails("64 MiB", "edit_file", "path", "f", "old_string", "a", "new_string", strings.Repeat("b", 4<<20), "replace_all", true)
	d.fails("binary", "write_file", "path", "bin", "content", "x")
	d.fails("folder", "write_file", "path", "dir", "content", "x")
	if d.Read("f") != content {
		t.Errorf("the file is now %q", d.Read("f"))
	}
}

func TestPreparingTellsNothingOfAWithheldFile(t *testing.T) {
	d := newDesk(t, "private/pin", "1234", ".env", "1234")
	for _, path := range []string{"private/pin", ".env", "private/absent"} {
		prepared, err := d.prepare("edit_file", "path", path, "old_string", "9", "new_string", "x")
		d.Must(err)
		if _, err := prepared.Run(t.Context()); err == nil || prepared.Effect != mission.NoEffect {
			t.Errorf("%s: %v, %+v", path, err, prepared)
		}
	}
}

func TestEditsAndTheirDiffsAgreeWithPlainReplacement(t *testing.T) {
	lines := func(t *rapid.T, least int, pieces ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), least, 20*(1-least)+4).Draw(t, "text"), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		old, replacement := lines(t, 1, "a", "é", "\n"), lines(t, 1, "a", "è", "\n")
		stored := lines(t, 0, "a", "é", "\n", "\r\n") + toCRLF(old) + lines(t, 0, "a", "\n", "\r\n")
		got, err := editArgs{OldString: old, NewString: replacement, ReplaceAll: true}.apply(stored)
		before, want := toLF(stored), strings.ReplaceAll(toLF(stored), old, replacement)
		if err != nil || toLF(got) != want {
			t.Fatalf("%q became %q, %v", stored, got, err)
		}
		if before += "\n"; before != want+"\n" {
			diff := change.Diff(change.Edit{Path: "f"}, before, want+"\n")
			if got := patched(before, diff); got != want+"\n" {
				t.Fatalf("%q patched with\n%s is %q", before, diff, got)
			}
		}
	})
}

// patched applies a unified diff at exactly the lines that it names.
func patched(before, diff string) string {
	lines, done, out := strings.SplitAfter(before, "\n"), 0, ""
	for _, line := range slices.Collect(strings.Lines(diff))[2:] {
		var from int
		if _, err := fmt.Sscanf(line, "@@ -%d", &from); err == nil {
			out, done = out+strings.Join(lines[done:from-1], ""), from-1
			continue
		}
		if line[0] != '-' {
			out += line[1:]
		}
		if line[0] != '+' {
			done++
		}
	}
	return out + strings.Join(lines[done:], "")
}

func BenchmarkReadFile(b *testing.B) {
	d := newDesk(b, "data/a.txt", strings.Repeat("some text on a line of ordinary length\n", 50))
	for b.Loop() {
		d.do("read_file", "path", "data/a.txt")
	}
}
