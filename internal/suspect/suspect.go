// Package suspect picks the code that a failing check points at, so that a model
// starts with it. It goes by names and indentation, and so knows no one language. Start at Find.
package suspect

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"contenox/internal/testfile"
)

// Excerpt is the lines First to Last of a file, counted from 1.
type Excerpt struct {
	File        string
	First, Last int
	// Name is that of the function, if the lines are one.
	Name string
	// Likely is set for source that could well hold the fault, and not for what is shown to explain it.
	Likely bool
}

// In returns the excerpt's lines of a file's contents, with LF line ends.
func (e Excerpt) In(contents string) string {
	lines := strings.Split(strings.ReplaceAll(contents, "\r\n", "\n"), "\n")
	return strings.Join(lines[min(e.First-1, len(lines)):min(e.Last, len(lines))], "\n")
}

// Title names the excerpt for a person.
func (e Excerpt) Title() string {
	return strings.TrimPrefix(fmt.Sprintf("%s in %s:%d", e.Name, e.File, e.First), " in ")
}

// Tree is a workspace's files.
type Tree struct {
	Files []string
	// Read returns "" for a file that may not or cannot be read.
	Read func(file string) string
}

// The bounds on how much of a large tree is searched for definitions, the nearest files first.
const (
	mostFiles = 300
	mostBytes = 4 << 20
)

// How many lines of a test are shown before and after the one that failed.
const testLinesBefore, testLinesAfter = 8, 2

type search struct {
	Tree
	output string
	// tests are the first places in tests that the output names.
	tests []place
	lines map[string][]string
	// byName holds the definitions outside the tests.
	byName map[string][]*definition
	all    []*definition
}

// Find returns about budget bytes of code: the failing part of the first test,
// then the definitions that are most likely at fault.
func Find(output string, tree Tree, budget int) []Excerpt {
	return follow(output, tree).excerpts(budget)
}

// FindMore is Find for a search that goes on until the check passes. It
// also gives the rest of the file that the test is named after.
func FindMore(output string, tree Tree, budget int) []Excerpt {
	s := follow(output, tree)
	faint := s.strongest() / 4
	for _, d := range s.all {
		if len(s.tests) > 0 && isSubjectOf(d.file, s.tests[0].file) {
			d.score = max(d.score, faint)
		}
	}
	return s.excerpts(budget)
}

func follow(output string, tree Tree) *search {
	s := &search{Tree: tree, output: withoutColours(output), lines: map[string][]string{}, byName: map[string][]*definition{}}
	tests, sources := s.places()
	if len(tests)+len(sources) == 0 {
		return s
	}
	s.tests = tests[:min(len(tests), 5)]
	s.index(slices.Concat(sources, tests))
	for _, at := range s.tests {
		s.followTest(at)
	}
	for i, at := range sources {
		// A trace starts or ends where the fault showed, as the language has it.
		s.blame(at, i == 0 && path.Ext(at.file) != ".py" || i == len(sources)-1 && path.Ext(at.file) == ".py")
	}
	s.followMessages()
	s.followCalls()
	s.followClasses()
	s.followWords()
	return s
}

func (s *search) excerpts(budget int) []Excerpt {
	suspects := s.best(budget)
	if len(s.tests) == 0 {
		return suspects
	}
	if len(suspects) == 0 {
		suspects = s.subject(s.tests[0].file, budget)
	}
	return append([]Excerpt{s.aroundTest(s.tests[0])}, suspects...)
}

// subject returns the file that a test is named after, if it fits. It serves where the fault is in no function.
func (s *search) subject(test string, budget int) []Excerpt {
	for _, file := range s.Files {
		if testfile.IsTest(file) || language(file) != language(test) || !isSubjectOf(file, test) {
			continue
		}
		if size := len(strings.Join(s.sourceOf(file), "\n")); size > 0 && size <= budget {
			return []Excerpt{{File: file, First: 1, Last: len(s.sourceOf(file)), Likely: true}}
		}
	}
	return nil
}

func (s *search) linesOf(file string) []string {
	if s.lines[file] == nil {
		s.lines[file] = strings.Split(strings.TrimSuffix(s.Read(file), "\n"), "\n")
	}
	return s.lines[file]
}

// sourceOf gives a file's lines up to its own tests.
func (s *search) sourceOf(file string) []string {
	lines := s.linesOf(file)
	whole := strings.Join(lines, "\n")
	if at := testfile.InlineStart(file, whole); at < len(whole) {
		return lines[:strings.Count(whole[:at], "\n")]
	}
	return lines
}

func (s *search) places() (tests, sources []place) {
	resolved := map[string]string{}
	for _, at := range placesIn(s.output) {
		if _, known := resolved[at.file]; !known {
			resolved[at.file] = resolve(at.file, s.Files)
		}
		at.file = resolved[at.file]
		switch {
		case at.file == "" || at.line < 1 || at.line > len(s.linesOf(at.file)) || slices.Equal(s.linesOf(at.file), []string{""}):
		case slices.Contains(tests, at) || slices.Contains(sources, at):
		case testfile.IsTest(at.file) || at.line > len(s.sourceOf(at.file)):
			tests = append(tests, at)
		default:
			sources = append(sources, at)
		}
	}
	return tests, sources
}

// index reads the definitions of the files that are named, and of their language's other files.
func (s *search) index(named []place) {
	near := named[0].file
	distance := func(file string) int {
		switch {
		case slices.ContainsFunc(named, func(at place) bool { return at.file == file }):
			return 0
		case isSubjectOf(file, near):
			return 1
		case path.Dir(file) == path.Dir(near):
			return 2
		}
		return 3
	}
	var byDistance [4][]string
	for _, file := range s.Files {
		if d := distance(file); !testfile.IsTest(file) && (d == 0 || language(file) == language(near)) {
			byDistance[d] = append(byDistance[d], file)
		}
	}
	files, room := slices.Concat(byDistance[:]...), mostBytes
	for _, file := range files[:min(len(files), mostFiles)] {
		if room <= 0 {
			break
		}
		for _, d := range definitionsIn(file, s.sourceOf(file)) {
			s.byName[d.name], s.all = append(s.byName[d.name], d), append(s.all, d)
			room -= len(d.text)
		}
	}
}

func language(file string) string {
	ending := path.Ext(file)
	if slices.Contains([]string{".ts", ".tsx", ".jsx", ".mjs", ".cjs"}, ending) {
		return ".js"
	}
	return ending
}

// isSubjectOf reports whether test is named after file, as test_cart.py is after cart.py.
func isSubjectOf(file, test string) bool {
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	return strings.Contains(squash(path.Base(test)), squash(stem))
}

// enclosing returns the innermost of the definitions that holds a place, or nil.
func enclosing(definitions []*definition, at place) (inner *definition) {
	for _, d := range definitions {
		if d.file == at.file && d.first <= at.line && at.line <= d.last {
			inner = d
		}
	}
	return inner
}

func (s *search) aroundTest(at place) Excerpt {
	lines := s.linesOf(at.file)
	e := Excerpt{File: at.file, First: max(at.line-testLinesBefore, 1), Last: min(at.line+testLinesAfter, len(lines))}
	if test := enclosing(definitionsIn(at.file, lines), at); test != nil {
		e.First, e.Last = max(e.First, test.first), min(e.Last, test.last)
	}
	return e
}

// best takes the strongest suspects that fit, and leaves out those far weaker than the first.
func (s *search) best(budget int) []Excerpt {
	slices.SortStableFunc(s.all, func(a, b *definition) int { return cmp.Compare(b.score, a.score) })
	var excerpts []Excerpt
	for i, d := range s.all {
		if d.score == 0 || d.score < s.all[0].score/8 {
			break
		}
		overlaps := slices.ContainsFunc(excerpts, func(e Excerpt) bool {
			return e.File == d.file && e.First <= d.last && d.first <= e.Last
		})
		if fits := len(d.text) <= budget || i == 0 && len(d.text) <= 3*budget; fits && !overlaps {
			excerpts = append(excerpts, Excerpt{d.file, d.first, d.last, d.name, i == 0 || d.decides()})
			budget -= len(d.text)
		}
	}
	return excerpts
}
