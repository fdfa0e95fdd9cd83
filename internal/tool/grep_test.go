package tool

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"contenox/internal/gittest"
)

func TestFindFiles(t *testing.T) {
	d := newDesk(t, "a.go", "", "src/b.go", "", "src/deep/c.ts", "", "gone.go", "", "kept.log", "", "state.db", "")
	d.Commit("First")
	d.Must(os.Remove(d.Path("gone.go")))
	d.Write(".gitignore", "*.log\nbuild/\n", "new.log", "", "build/d.go", "", "nested/e.go", "", "nested/.gitignore", "f.go", "nested/f.go", "")
	d.Git("init", "nested")
	d.gives("a.go\nnested/e.go\nsrc/b.go\n", "find_files", "pattern", "*.go")
	d.gives("kept.log\n", "find_files", "pattern", "*.{log,db}")
	d.gives("a.go\n", "find_files", "pattern", "./*.go")
	d.gives("src/b.go\nsrc/deep/c.ts\n", "find_files", "pattern", "src/")
	d.gives("src/deep/c.ts\n", "find_files", "pattern", "deep/*", "path", "src")
	d.gives("build/d.go\n", "find_files", "pattern", "*", "path", "build")
	d.gives("No files match.\n[what git ignores was left out; to search such a folder, give it as path]\n", "find_files", "pattern", "d.go")
	d.fails("not a usable glob", "find_files", "pattern", "[")
	d.fails("does not exist", "find_files", "pattern", "*", "path", "absent")

	inner := deskAt(t, gittest.At(t, d.Path("src")), "")
	inner.Write("x.log", "")
	inner.gives("b.go\ndeep/c.ts\n", "find_files", "pattern", "**")
}

func TestOutsideARepositoryGitignoreMeansWhatItDoesToGit(t *testing.T) {
	files := []string{".gitignore", "\uFEFF# note\r\n*.log\r\n!keep.log\r\n/top\nout/\ndoc/*.tmp\n**/gen/**\n!**/gen/own\n\\#hash\n{a,b}\n", "sub/.gitignore", "!again.log\n/here \n"}
	for name := range strings.FieldsSeq("a a.log keep.log top out/x sub/top sub/out sub/again.log sub/here sub/in/here doc/a.tmp doc/in/a.tmp x/gen/y x/gen/own #hash {a,b}") {
		files = append(files, name, "")
	}
	plain := gittest.At(t, t.TempDir())
	plain.Write(files...)
	deskAt(t, plain, "").gives(newDesk(t, files...).Git("ls-files", "--others", "--exclude-standard")+"\n", "find_files", "pattern", "*")
}

func TestGrep(t *testing.T) {
	d := newDesk(t, "a.go", "one\nneedle\n", "b.txt", "\uFEFFneedle\r\nNEEDLE", "c.bin", "needle\x00", ".env", "needle=1", "private/p", "needle 2",
		".gitignore", "*.log", "d.log", "needle", "state.db", "needle", "long", strings.Repeat("x\n", 70_000)+strings.Repeat("y", 100_000)+"pin"+strings.Repeat("y", 900))
	d.Must(os.Symlink("private/p", d.Path("link")))
	d.Must(syscall.Mkfifo(d.Path("fifo"), 0o600))
	d.gives("a.go:2:needle\nb.txt:1:needle\n[withheld by the envelope, not searched: .env, private/p]\n[2 files not searched: binary, or a symlink]\n", "grep", "pattern", "^needle", "context", 0)
	d.gives("b.txt:1:needle\nb.txt:2:NEEDLE\n", "grep", "pattern", "(?i)needle$", "glob", "*.txt")
	d.gives("d.log:1:needle\n", "grep", "pattern", "needle", "path", "d.log")
	d.gives("No matches.\n[withheld by the envelope, not searched: private/p]\n", "grep", "pattern", "needle", "path", "link")
	d.gives("long:70001:"+strings.Repeat("y", 100)+"pin"+strings.Repeat("y", 197)+"[… from byte 99900 of a line of 100903]\n", "grep", "pattern", "pin", "path", "long", "context", 0)
	d.fails("RE2", "grep", "pattern", "f(")
	if got := d.do("grep", "pattern", "x", "glob", "!*.*").Text; len(got) > maxFound+1000 || !strings.Contains(got, "too many matches: stopped in long") {
		t.Errorf("%d bytes that end in %q", len(got), got[len(got)-200:])
	}
}

func TestTheCheapTestsFindWhatRegexpAloneDoes(t *testing.T) {
	patterns := strings.Fields(`a B k s É \x{FFFD} | (?i) * + ? . (ab|S) (?i:ak) [aA] {0,2} ^ $ \b \B \w \s [^a] (?m) (?s) \n \r \A xa`)
	texts := []string{"a", "A", "b", "B", "k", "\u212A", "ſ", "S", "é", "É", "\xff", " ", "x", "X", "\n", "\n", "\r\n"}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			pattern, err := compileLinePattern(strings.Join(rapid.SliceOfN(rapid.SampledFrom(patterns), 1, 5).Draw(t, "pattern"), ""))
			if err != nil {
				continue
			}
			matcher := pattern.matcher()
			for range 5 {
				block := strings.Join(rapid.SliceOfN(rapid.SampledFrom(texts), 0, 40).Draw(t, "block"), "")
				want, got, offset := map[int]string{}, map[int]string{}, 0
				for line := range strings.Lines(block) {
					if bare := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); pattern.MatchString(bare) {
						want[offset] = bare
					}
					offset += len(line)
				}
				for offset, line := range matcher.matching([]byte(block)) {
					got[offset] = string(line)
				}
				if !maps.Equal(got, want) {
					t.Fatalf("%v in %q finds %v, not %v", pattern, block, got, want)
				}
			}
		}
	})
}

func TestAnAutomatonWithTooManyStatesHidesNoMatch(t *testing.T) {
	pattern, err := compileLinePattern(`[ac][ab]{14}[cd]`)
	if err != nil {
		t.Fatal(err)
	}
	a, letters := newAutomaton(pattern.program), strings.NewReplacer("0", "b", "1", "a")
	for i := range 1 << 14 {
		if line := "a" + letters.Replace(fmt.Sprintf("%014b", i)) + "c"; !a.admits([]byte(line)) {
			t.Fatalf("%s is ruled out", line)
		}
	}
	if len(a.waiting) != mostStates {
		t.Errorf("it has %d states", len(a.waiting))
	}
}

func TestASearchThatStopsHasMissedNoEarlierFile(t *testing.T) {
	d := newDesk(t)
	const files, lines = 400, 100
	for i := range files {
		d.Write(fmt.Sprintf("d%d/f%03d", i/50, i), strings.Repeat("needle\n", lines))
	}
	found := strings.Split(d.do("grep", "pattern", "needle").Text, "\n")
	for i, line := range found[:len(found)-2] {
		if want := fmt.Sprintf("d%d/f%03d:%d:needle", i/lines/50, i/lines, i%lines+1); line != want {
			t.Fatalf("got %s, want %s", line, want)
		}
	}
	if last := found[len(found)-2]; len(found) < 10_000 || !strings.Contains(last, "too many matches") {
		t.Errorf("%d lines that end in %q", len(found), last)
	}
}

// A path can be replaced between the walk that vets it and the search that opens it.
func TestADescentOpensOnlyPlainFilesByTheirOwnNames(t *testing.T) {
	d := newDesk(t, "a/b/plain", "one", "a/c/plain", "three", "private/p", "secret")
	d.Must(os.Symlink("../private", d.Path("a/folder")))
	d.Must(os.Symlink("../private/p", d.Path("a/file")))
	d.Must(syscall.Mkfifo(d.Path("a/fifo"), 0o600))
	files := descent{workspace: d.env.Workspace}
	defer files.close()
	for _, rel := range []string{"a/folder/p", "a/file", "a/fifo", "a/fifo/p", "a/b"} {
		if _, err := files.regularFile(treeFile{rel, true}); err == nil {
			t.Errorf("%s was opened", rel)
		}
	}
	for rel, size := range map[string]int64{"a/b/plain": 3, "a/c/plain": 5} {
		if file, err := files.regularFile(treeFile{rel, true}); err != nil || file.Size() != size {
			t.Errorf("%s gave %v, %v", rel, file, err)
		}
	}
}

func BenchmarkSearch100000Files(b *testing.B) {
	d := newDesk(b)
	content := strings.Repeat("func ordinary(line string) error { return nil }\n", 40)
	for i := range 100_000 {
		d.Write(fmt.Sprintf("p%d/q%d/f%d.go", i/5000, i/50, i), content)
	}
	d.Git("add", "-A")
	for name, pattern := range map[string]string{"find_files": "*99999.go", "grep": `(?i)func \w+Handler`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d.do(name, "pattern", pattern)
			}
		})
	}
}
