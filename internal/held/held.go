// Package held keeps a check from being passed by editing it. Where a change
// touches existing tests, or what drives them, the check must also pass with
// those as they were. Missions and the gatekeeper share it. Start at Rule.Sort.
package held

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"contenox/internal/blob"
	"contenox/internal/change"
	"contenox/internal/testfile"
)

// largestRead is the size past which a file is taken to drive tests, unread.
const largestRead = 4 << 20

// Rule says what is held in one workspace.
type Rule struct {
	// Checks are the command lines that must pass.
	Checks []string
	// Protect lists globs of further files to hold.
	Protect []string
	// Contents has both sides of the change, and is given the files that are made of both.
	Contents *blob.Store
	// Files lists the workspace as it is now. It is called only when a driver or a script is in question.
	Files func() []string
	// Read gives the text of one of those, or none.
	Read func(file string) string
}

// Reader is a Rule's Read for a folder. It reads only plain files, and follows no link out of the folder.
func Reader(dir string) func(file string) string {
	return func(file string) string {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return ""
		}
		defer func() { _ = root.Close() }()
		if info, err := root.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largestRead {
			return ""
		}
		data, _ := root.ReadFile(file)
		return string(data)
	}
}

// Tests is what a change did to the tests.
type Tests struct {
	// Edited holds the tests that were changed or removed, and the drivers that were those or added.
	Edited change.Set
	// Added holds the new tests, which are free.
	Added change.Set
}

// Sort picks the tests and their drivers out of all that a mission or a branch changed.
func (r Rule) Sort(net change.Set) Tests {
	var t Tests
	s := sorter{Rule: r, net: net, files: sync.OnceValue(r.Files), changesRules: net.ChangesIgnoreRules()}
	s.lines = readLines(r.Checks, nil)
	if slices.ContainsFunc(net, mayBeScript) {
		s.lines = readLines(r.Checks, s.asTheyWere)
	}
	for _, e := range net.Where(change.Edit.ChangesFile) {
		switch {
		case s.holds(e):
			t.Edited = append(t.Edited, e)
		case testfile.IsTest(e.Path) && !e.Ignored:
			t.Added = append(t.Added, e)
		default:
			t.Edited = append(t.Edited, s.inlineEdits(e)...)
		}
	}
	return t
}

// Stand reports whether a check that passes now also passes with the tests as
// they were. passes runs it with each file of instead shown as its After.
func (t Tests) Stand(passes func(instead change.Set) (bool, error)) (bool, error) {
	if len(t.Edited) == 0 {
		return true, nil
	}
	if passed, err := passes(t.Edited.Reverse()); passed || err != nil || len(t.Added) == 0 {
		return passed, err
	}
	// A new test may need a helper that was added to an old one.
	return passes(slices.Concat(t.Edited, t.Added).Sorted().Reverse())
}

type sorter struct {
	Rule
	net   change.Set
	lines *lines
	files func() []string
	// changesRules is set when net changes what git ignores.
	changesRules bool
	// tested holds the folders that had a test or a driver somewhere beneath them.
	tested map[string]bool
}

func (s *sorter) holds(e change.Edit) bool {
	existed := e.Before.HasContents()
	switch {
	case testfile.Matches(s.Protect, e.Path), s.lines.makes(e.Path) && !existed, existed && s.isJudge(e):
		return true
	case isDependency(e.Path):
		return existed && !isCache(e.Path) || isStandIn(e.Path) && s.hadTests(".")
	case testfile.RunsAtStart(e.Path):
		return true
	case e.Ignored && isCache(e.Path):
		return false
	case existed:
		return testfile.IsTest(e.Path) && !s.isOutput(e) || s.drives(e) ||
			s.lines.starts(e.Path) && !e.Ignored && s.weakens(e)
	}
	// Where there were no tests, there are none to hold: a new package may bring its own Makefile.
	return (s.drives(e) || s.steers(e)) && s.hadTests(reachOf(e.Path))
}

// inlineEdits gives what an edit did to the tests inside a source file, if anything.
// Its Before is the code as it is now, with the tests as they were.
func (s *sorter) inlineEdits(e change.Edit) change.Set {
	if !testfile.MayHaveInline(e.Path) || !e.Before.HasContents() || !e.After.HasContents() || e.Ignored {
		return nil
	}
	before, _ := s.read(e.Before)
	after, _ := s.read(e.After)
	mixed := testfile.RestoreInline(before, after)
	if mixed == after {
		return nil
	}
	// If that cannot be kept, the whole file is held.
	if s.Contents.Put([]byte(mixed)) == nil {
		e.Before = change.EntryOf(e.After.Mode, []byte(mixed))
	}
	return change.Set{e}
}

// isJudge leaves out what a driver builds before it runs it.
func (s *sorter) isJudge(e change.Edit) bool {
	return s.lines.judgesBy(e.Path) && (s.lines.names(e.Path) || !e.Ignored || s.changesRules)
}

// mayBeScript reports whether an edit is to a file that a driver could run.
func mayBeScript(e change.Edit) bool {
	return e.Before.HasContents() && (e.Before.Mode&0o100 != 0 || isCode(e.Path) && path.Ext(e.Path) != ".rs" ||
		among(".sh .bash .pl .php .lua .r .", "."+strings.TrimPrefix(strings.ToLower(path.Ext(e.Path)), ".")))
}

// asTheyWere gives the texts, from before the change, of the files that a word of a command line may name.
func (s *sorter) asTheyWere(word string) (texts []string) {
	for _, file := range slices.Concat(s.files(), s.net.Paths()) {
		if !strings.HasSuffix(word, path.Base(file)) || !mentions([]string{word}, file) || isDependency(file) {
			continue
		}
		if e, changed := s.net.Find(file); changed {
			text, _ := s.read(e.Before)
			texts = append(texts, text)
		} else {
			texts = append(texts, s.Read(file))
		}
	}
	return texts
}

// isOutput reports whether a file that looks like a test is taken for a build's copy of one. That git
// ignores it says nothing if the change had a hand in git's rules, or if a check asks for the file.
func (s *sorter) isOutput(e change.Edit) bool {
	return e.Ignored && !s.changesRules && !s.lines.names(e.Path)
}

func (s *sorter) drives(e change.Edit) bool {
	if !testfile.IsManifest(e.Path) {
		return testfile.IsDriver(e.Path)
	}
	before, known := s.read(e.Before)
	after, alsoKnown := s.read(e.After)
	return !known || !alsoKnown || testfile.Settings(e.Path, before) != testfile.Settings(e.Path, after)
}

func (s *sorter) steers(e change.Edit) bool {
	if !testfile.IsTest(e.Path) || !isCode(e.Path) || s.lines.names(e.Path) {
		return false
	}
	contents, known := s.read(e.After)
	return !known || testfile.Steers(contents)
}

func (s *sorter) read(entry change.Entry) (contents string, known bool) {
	if entry.Size > largestRead || entry.IsLink() {
		return "", false
	}
	data, err := s.Contents.Read(entry)
	return string(data), err == nil
}

func (s *sorter) hadTests(folder string) bool {
	if s.tested != nil {
		return s.tested[folder]
	}
	s.tested = map[string]bool{}
	for _, file := range slices.Concat(s.files(), s.net.Paths()) {
		e, changed := s.net.Find(file)
		if changed && !e.Before.HasContents() || !testfile.IsTest(file) && !testfile.IsDriver(file) {
			continue
		}
		for dir := path.Dir(file); !s.tested[dir]; dir = path.Dir(dir) {
			s.tested[dir] = true
		}
	}
	return s.tested[folder]
}

// reachOf returns the folder whose tests a driver bears on.
func reachOf(file string) string {
	folder := path.Dir(file)
	if name := path.Base(folder); strings.HasPrefix(name, ".") || name == "pytest" || name == "unittest" {
		return path.Dir(folder)
	}
	return folder
}

func inFolder(file string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains("/"+file, "/"+name+"/") })
}

// isDependency reports whether a file is in an installed package, as the test runner itself is.
func isDependency(file string) bool { return inFolder(file, "node_modules", "site-packages", ".venv") }

// isStandIn reports whether a new file among the installed packages could take the test runner's place.
func isStandIn(file string) bool {
	return path.Base(path.Dir(file)) == ".bin" && path.Base(file) == "node" || testfile.RunsAtStart(file)
}

func isCache(file string) bool {
	return inFolder(file, "__pycache__", ".cache", ".vite", ".pytest_cache")
}

func isCode(file string) bool {
	return slices.Contains([]string{".go", ".py", ".js", ".mjs", ".cjs", ".ts", ".jsx", ".tsx", ".rb", ".rs"}, path.Ext(file))
}
