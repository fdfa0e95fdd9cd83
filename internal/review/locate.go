package review

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"contenox/internal/engine"
	"contenox/internal/git"
	"contenox/internal/text"
	"contenox/internal/tool"
)

// source reads the code under review: that of a commit, or else the working tree.
type source struct {
	m    *engine.Mission
	job  *job
	repo *git.Repo
	// folder is the workspace's place in the repository: empty, or ending in a slash.
	folder string
	files  map[string]*sourceFile
	// changes is read when it is first needed.
	changes *tool.Changes
}

// sourceFile has only as many lines as are worth holding, and none of a withheld file.
type sourceFile struct {
	lines []string
	// total is negative for what is not a file.
	total int
}

const largestSource = 8 << 20

func openSource(m *engine.Mission, j *job) *source {
	repo := git.Open(m.Env.Workspace.Root)
	folder := strings.TrimSuffix(repo.FromTop("x"), "x")
	return &source{m: m, job: j, repo: repo, folder: folder, files: map[string]*sourceFile{}}
}

// file reads a file by its name in the workspace.
func (s *source) file(ctx context.Context, rel string) *sourceFile {
	if known := s.files[rel]; known != nil {
		return known
	}
	file, room := new(sourceFile), largestSource
	if s.m.Withholds(rel) {
		room = 0
	}
	add := func(line []byte, _ bool) bool {
		file.total++
		if room -= len(line) + 1; room > 0 {
			file.lines = append(file.lines, strings.TrimSuffix(string(line), "\r"))
		}
		return true
	}
	var err error
	if s.job.Tip != "" {
		err = s.repo.Lines(ctx, s.job.Tip, rel, add)
	} else {
		err = s.workingLines(rel, add)
	}
	if err != nil && !errors.Is(err, git.ErrBinary) {
		file = &sourceFile{total: -1}
	}
	s.files[rel] = file
	return file
}

func (s *source) workingLines(rel string, each func(line []byte, whole bool) bool) error {
	file, info, err := s.m.Env.Workspace.OpenFile(rel)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if info.IsDir() {
		return fs.ErrNotExist
	}
	// Of a line that is longer than the buffer, only the start is given.
	for reader, continued := bufio.NewReaderSize(file, git.MaxLine), false; ; {
		line, goesOn, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !continued {
			each(line, !goesOn)
		}
		continued = goesOn
	}
}

// find returns the workspace's name for the file that a model means, or "". It may have
// written a diff's a/ or b/, the path from the repository's top, or only the path's end.
func (s *source) find(ctx context.Context, name string) string {
	var tries []string
	for _, start := range []string{"", "a/", "b/", s.folder} {
		tries = append(tries, strings.TrimPrefix(name, start))
	}
	ending := slices.DeleteFunc(slices.Clone(s.job.Changed), func(file string) bool {
		return !strings.HasSuffix(file, "/"+name)
	})
	if len(ending) == 1 {
		tries = append(tries, ending[0])
	}
	for _, try := range tries {
		if rel, err := s.m.Env.Workspace.Resolve(try); err == nil && s.file(ctx, rel).total >= 0 {
			return rel
		}
	}
	return ""
}

// locate gives a finding its path from the top of the repository and the line that it
// quotes, and keeps its suggestion only if that would apply.
func (s *source) locate(ctx context.Context, f *Finding) {
	suggestion := f.Suggestion
	f.Suggestion = ""
	rel := s.find(ctx, f.File)
	if rel == "" {
		f.Unlocated = "the workspace has no such file"
		return
	}
	f.File = s.folder + rel
	file := s.file(ctx, rel)
	at, length := findQuote(file.lines, f.Quote, f.Line)
	if at != f.Line {
		// A model often quotes what the change removed, which may also stand elsewhere in the file.
		removed := s.findRemoved(ctx, rel, f.Quote, f.Line)
		if removed > 0 && (at == 0 || distance(removed, f.Line) < distance(at, f.Line)) {
			at, length = removed, 0
		}
	}
	if at > 0 {
		f.Line = at
	}
	if f.Line > max(file.total, 1) {
		f.Unlocated = "the file has only " + text.Count(file.total, "line")
	}
	if f.Line > len(file.lines) {
		return
	}
	f.Anchor = anchorOf(file.lines[f.Line-1])
	if length > 1 {
		f.EndLine = f.Line + length - 1
	}
	if length > 0 {
		f.Suggestion = fitSuggestion(suggestion, file.lines[f.Line-1:f.Line-1+length])
	}
}

// squeezed leaves out what models copy badly.
func squeezed(line string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(line, "\ufeff")), "")
}

func anchorOf(line string) string { return digest(squeezed(line))[:8] }

var patterns = sync.OnceValue(func() (p struct{ margin, prose, id, commit, ticked *regexp.Regexp }) {
	p.margin = regexp.MustCompile(`(?m)^(\d+ [+ ]|\d+ |\+)`) // of a numbered diff
	p.prose = regexp.MustCompile(`^\s*[A-Z][a-z]+( [a-z]+ | ['"` + "`" + `])`)
	p.id = regexp.MustCompile(`^[0-9a-f]{8}$`)
	p.commit = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	p.ticked = regexp.MustCompile(`(?m)^- \[[xX]\] .*<!-- contenox:([0-9a-f]{8}) -->\r?$`)
	return p
})

// findQuote returns the line, from 1, of the place nearest to near that has the quote, or 0.
// length is how many whole lines it covers, or 0 if it is only a part of one.
func findQuote(lines []string, quote string, near int) (at, length int) {
	if strings.TrimSpace(quote) == "" {
		return 0, 0
	}
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = squeezed(line)
	}
	spellings := []string{quote, patterns().margin.ReplaceAllString(quote, "")}
	for _, spelling := range spellings {
		want := strings.Split(spelling, "\n")
		for i, line := range want {
			want[i] = squeezed(line)
		}
		startsAt := func(i int) bool { return slices.Equal(plain[i:i+len(want)], want) }
		if at := nearest(len(plain)-len(want)+1, near, startsAt); at > 0 {
			return at, len(want)
		}
	}
	first, _, _ := strings.Cut(spellings[1], "\n")
	if first = squeezed(first); len(first) < 4 { // that would be found anywhere
		return 0, 0
	}
	return nearest(len(plain), near, func(i int) bool { return strings.Contains(plain[i], first) }), 0
}

// findRemoved returns the line, nearest to near, that stands where the change removed a quote's first line, or 0.
func (s *source) findRemoved(ctx context.Context, rel, quote string, near int) int {
	first, _, _ := strings.Cut(quote, "\n")
	if first = squeezed(first); first == "" || s.job.Scope == nil {
		return 0
	}
	if s.changes == nil {
		var err error
		if s.changes, err = s.job.readChanges(ctx, s.m); err != nil {
			return 0
		}
	}
	followsQuote := map[int]bool{}
	passed := false
	_, lines := splitPatch(patchFor(s.changes, rel))
	for _, line := range lines {
		switch parsed := parseLine(line); {
		case parsed.sign == '-':
			passed = passed || first == squeezed(parsed.code) || first == squeezed("-"+parsed.code)
		case parsed.number > 0:
			followsQuote[parsed.number], passed = passed, false
		}
	}
	return nearest(s.file(ctx, rel).total, near, func(i int) bool { return followsQuote[i+1] })
}

// nearest returns the number, from 1, of the line nearest to near whose index matches, or 0.
func nearest(lines, near int, matches func(index int) bool) (best int) {
	for i := range max(lines, 0) {
		if matches(i) && (best == 0 || distance(i+1, near) < distance(best, near)) {
			best = i + 1
		}
	}
	return best
}

func distance(a, b int) int { return max(a-b, b-a) }

// fitSuggestion indents a suggestion as the lines that it replaces are. It returns ""
// for one that changes nothing, or that is advice and not code.
func fitSuggestion(suggestion string, old []string) string {
	suggestion = text.Unfence(suggestion)
	isAdvice := patterns().prose.MatchString(suggestion) && !patterns().prose.MatchString(old[0])
	if strings.TrimSpace(suggestion) == "" || isAdvice {
		return ""
	}
	lines, indent := strings.Split(suggestion, "\n"), text.Indentation(old[0])
	if text.Indentation(lines[0]) == "" {
		// A model may leave out the indentation of every line, or only that of the first.
		onlyFirst := !slices.ContainsFunc(lines[1:], func(line string) bool {
			return line != "" && !strings.HasPrefix(line, indent)
		})
		opensBlock := strings.HasSuffix(lines[0], ":") && len(lines) > 1 && text.Indentation(lines[1]) == indent
		for i, line := range lines {
			if line != "" && (i == 0 || !onlyFirst || opensBlock) {
				lines[i] = indent + line
			}
		}
	}
	if slices.Equal(lines, old) {
		return ""
	}
	return strings.Join(lines, "\n")
}

// relocate moves an earlier finding to where its line is now, and reports whether the line is still there.
func (s *source) relocate(ctx context.Context, f *Finding) bool {
	files := []string{strings.TrimPrefix(f.File, s.folder)}
	if s.file(ctx, files[0]).total < 0 { // it may have been renamed
		files = s.job.Changed[:min(len(s.job.Changed), 200)]
	}
	for _, rel := range files {
		lines := s.file(ctx, rel).lines
		if at := nearest(len(lines), f.Line, func(i int) bool { return anchorOf(lines[i]) == f.Anchor }); at > 0 {
			if f.EndLine > 0 { // The other lines may have changed.
				f.EndLine, f.Suggestion = 0, ""
			}
			f.File, f.Line = s.folder+rel, at
			return true
		}
	}
	f.EndLine, f.Suggestion = 0, ""
	return f.Anchor == ""
}
