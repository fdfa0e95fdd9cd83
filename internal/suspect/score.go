package suspect

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

var testName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(test_|Test[A-Z])\w+`) })

// followWords weighs each suspect by what it could get wrong, and by whether the failure speaks of it.
func (s *search) followWords() {
	said := strings.ToLower(Gist(s.output))
	for _, d := range s.all {
		if d.score == 0 {
			continue
		}
		words := wordsOfName(d.name)
		named := 0
		for _, word := range words {
			if strings.Contains(said, word) {
				named++
			}
		}
		d.score *= 1 + float64(named)/float64(max(len(words), 1))/2
		if !d.decides() {
			d.score /= 4
		}
	}
}

// followTest suspects what a failing test calls: most of all what it is named after, or calls just before it fails.
func (s *search) followTest(at place) {
	lines := s.linesOf(at.file)
	shown := s.aroundTest(at)
	near := namesIn(strings.Join(lines[shown.First-1:at.line], "\n"))
	used, title := near, ""
	if test := enclosing(definitionsIn(at.file, lines), at); test != nil {
		used, title = namesIn(test.text), squash(test.name)
	}
	if !strings.HasPrefix(title, "test") { // the failure is in a helper
		title = squash(testName().FindString(s.output))
	}
	for _, d := range s.all {
		score := 0.0
		if used[d.name] {
			score++
		}
		if near[d.name] {
			score++
		}
		if name := squash(d.name); len(name) > 2 && strings.Contains(title, name) {
			score += 4 * float64(len(name)) / float64(len(title))
		}
		if isSubjectOf(d.file, at.file) {
			score *= 1.5
		}
		d.score = max(d.score, score/float64(min(len(s.byName[d.name]), 3)))
	}
}

// blame suspects the code that a trace or a compiler names.
func (s *search) blame(at place, innermost bool) {
	d := enclosing(s.all, at)
	if d == nil || d.last-d.first > 60 {
		lines := s.sourceOf(at.file)
		d = &definition{file: at.file, first: max(at.line-12, 1), last: min(at.line+6, len(lines))}
		d.text = strings.Join(lines[d.first-1:d.last], "\n")
		s.all = append(s.all, d)
	}
	d.score = max(d.score, 8)
	if innermost {
		d.score *= 1.5
	}
}

// followCalls passes suspicion on to what a suspect calls, three calls deep.
func (s *search) followCalls() {
	for range 3 {
		passed := map[*definition]float64{}
		for _, caller := range s.all {
			if caller.score == 0 {
				continue
			}
			for name := range namesIn(codeOf(caller.file, caller.text)) {
				for _, callee := range s.byName[name] {
					share := 0.7
					if callee.file != caller.file {
						share = 0.6 / float64(len(s.byName[name]))
					}
					passed[callee] = max(passed[callee], caller.score*share)
				}
			}
		}
		for callee, score := range passed {
			callee.score = max(callee.score, score)
		}
	}
}

// followMessages suspects the code that has the words of an error which the failure quotes.
func (s *search) followMessages() {
	said, strongest := Gist(s.output), s.strongest()
	for _, d := range s.all {
		for _, literal := range quoted().FindAllString(codeOf(d.file, d.text), -1) {
			if words := phrase().FindString(literal); words != "" && strings.Contains(said, words) {
				d.score = max(d.score, strongest)
			}
		}
	}
}

var phrase = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[A-Za-z]{2,}( [A-Za-z]+){2,}`) })

// followClasses suspects what no call names: the constructor and operators of a class that is suspected or named.
func (s *search) followClasses() {
	byClass := map[string]float64{}
	for _, d := range s.all {
		byClass[d.class] = max(byClass[d.class], d.score)
	}
	strongest := s.strongest()
	for name := range namesIn(Gist(s.output)) {
		byClass[name] = strongest
	}
	for _, d := range s.all {
		if d.isImplicit() {
			d.score = max(d.score, byClass[d.class]*0.6)
		}
	}
}

// strongest is the highest score so far, or 1.
func (s *search) strongest() float64 {
	strongest := 0.0
	for _, d := range s.all {
		strongest = max(strongest, d.score)
	}
	return cmp.Or(strongest, 1)
}
