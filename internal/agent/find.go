package agent

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"contenox/internal/policy"
	"contenox/internal/text"
)

//go:embed builtin/*.md
var builtins embed.FS

// BuiltIn is the Source of an agent that comes with the program.
const BuiltIn = "built-in"

// headSize is as much of a file as nearly always holds its frontmatter.
const headSize = 2048

// Find returns the first agent of this name, in any letter case, in sources or
// else built in. A broken file that would have been this agent is an error,
// since the next one of that name may hold more tools.
func Find(name string, sources []Source) (*Agent, error) {
	for _, source := range sources {
		if source.FS != nil {
			if a, err := source.find(name); a != nil || err != nil {
				return a, err
			}
		}
	}
	if data, err := builtins.ReadFile("builtin/" + strings.ToLower(name) + ".md"); err == nil {
		return Parse(BuiltIn, data)
	}
	return nil, fmt.Errorf("no agent is named %q; %s See: contenox agent list", text.Head(name, 80), hintFor(name, sources))
}

// hintFor says what may be meant by a name that no agent has.
func hintFor(name string, sources []Source) string {
	agents, _ := List(sources)
	bare := strings.TrimSuffix(path.Base(name), ".md")
	var names []string
	for _, a := range agents {
		if a.Source != BuiltIn && strings.EqualFold(stem(a.Source), bare) {
			return fmt.Sprintf("the one in %s is named %q.", a.Source, a.Name)
		}
		names = append(names, a.Name)
	}
	if meant := text.Meant(bare, names); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return fmt.Sprintf("it would be a file such as .contenox/agents/%s.md.", text.Line(bare, 80))
}

// Nearest returns the agent's name that is most like word, and the number of edits between them.
func Nearest(word string, sources []Source) (name string, edits int) {
	agents, _ := List(sources)
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
	}
	return text.Nearest(word, names)
}

// List returns, by name, every agent that Find would choose, and the files
// that cannot be used.
func List(sources []Source) ([]*Agent, []Problem) {
	var problems []Problem
	chosen := map[string]*Agent{} // nil where Find fails
	settle := func(claims map[string][]claim) {
		for _, name := range slices.Sorted(maps.Keys(claims)) {
			a, faults := choose(name, claims[name])
			problems = append(problems, faults...)
			if _, taken := chosen[name]; !taken {
				chosen[name] = a
			}
		}
	}
	for _, source := range sources {
		if source.FS == nil {
			continue
		}
		files, err := source.files(".", true)
		if err != nil {
			problems = append(problems, Problem{File: source.Label, Message: err.Error()})
		}
		claims := map[string][]claim{}
		for _, file := range files {
			c := source.load(file)
			for _, name := range c.names {
				claims[name] = append(claims[name], c)
			}
		}
		settle(claims)
	}
	var agents []*Agent
	entries, _ := builtins.ReadDir("builtin")
	for _, entry := range entries {
		if _, taken := chosen[stem(entry.Name())]; !taken {
			chosen[stem(entry.Name())], _ = Find(stem(entry.Name()), nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if chosen[name] != nil {
			agents = append(agents, chosen[name])
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return strings.Compare(a.File, b.File) })
	return agents, slices.Compact(problems)
}

// claim is a file, and the lower-case names that it answers to. A broken file
// answers to its own name and to whatever its name lines say.
type claim struct {
	file    string
	names   []string
	agent   *Agent
	problem Problem
}

// choose picks among one folder's claims to a name: NAME.md wins, and two
// others are ambiguous. When it returns no agent, the first problem says why.
func choose(name string, claims []claim) (*Agent, []Problem) {
	winner := slices.IndexFunc(claims, func(c claim) bool { return c.file == name+".md" })
	if len(claims) == 1 {
		winner = 0
	}
	if winner > 0 {
		claims[0], claims[winner] = claims[winner], claims[0]
	}
	var problems []Problem
	for i, c := range claims {
		if c.agent == nil {
			problems = append(problems, c.problem)
		} else if i > 0 {
			problems = append(problems, Problem{File: c.agent.Source, Warning: winner >= 0,
				Message: fmt.Sprintf("%s is named %q too; rename one of them", claims[0].file, name)})
		}
	}
	if winner < 0 {
		return nil, problems
	}
	return claims[0].agent, problems
}

func (s Source) find(name string) (*Agent, error) {
	name = strings.ToLower(name)
	var claims []claim
	try := func(file string) {
		if c := s.load(file); slices.Contains(c.names, name) {
			claims = append(claims, c)
		}
	}
	if _, err := fs.Lstat(s.FS, name+".md"); err == nil && !strings.Contains(name, "/") {
		try(name + ".md")
	}
	if claims == nil {
		files, err := s.files(".", true)
		if err != nil {
			return nil, Problem{File: s.Label, Message: err.Error() + "; the agent may be in there, so make it readable"}
		}
		head := make([]byte, headSize)
		for _, file := range files {
			if strings.EqualFold(stem(path.Join(s.Label, file)), name) || s.mayBeNamed(file, name, head) {
				try(file)
			}
		}
	}
	if claims == nil {
		return nil, nil
	}
	a, problems := choose(name, claims)
	if a == nil {
		return nil, problems[0]
	}
	return a, nil
}

// mayBeNamed rules out most files from their first bytes, which it reads into head.
func (s Source) mayBeNamed(file, name string, head []byte) bool {
	if info, err := fs.Stat(s.FS, file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	names, complete := s.nameLines(file, head)
	return !complete || slices.Contains(names, name)
}

// nameLines returns what the name lines say in as much of a regular file as
// fits in buffer, and whether that was all of its frontmatter.
func (s Source) nameLines(file string, buffer []byte) (names []string, complete bool) {
	f, err := s.FS.Open(file)
	if err != nil {
		return nil, false
	}
	defer func() { _ = f.Close() }()
	n, _ := io.ReadFull(f, buffer) // a short read is the whole file; load reports a failed one
	content, _ := text.Decode(buffer[:n])
	front, first, _, closed := cut(content)
	if first == 0 {
		front = strings.Split(content, "\n")
	}
	for _, line := range front {
		if key, value, _ := strings.Cut(line, ":"); len(key) < 16 && squash(key) == "name" {
			value, _, _ = strings.Cut(value, " #")
			names = append(names, strings.ToLower(strings.Trim(strings.TrimSpace(value), `"'“”`)))
		}
	}
	return names, closed
}

func (s Source) load(file string) claim {
	c := claim{file: file}
	shown := path.Join(s.Label, file)
	data, err := policy.ReadFile(s.FS, file)
	readable := err == nil || errors.Is(err, policy.ErrTooLarge)
	if err == nil {
		c.agent, err = Parse(shown, data)
	}
	if err == nil {
		c.names = []string{strings.ToLower(c.agent.Name)}
		return c
	}
	c.problem = Problem{File: shown, Message: err.Error()}
	errors.As(err, &c.problem)
	if readable {
		c.names, _ = s.nameLines(file, make([]byte, max(len(data), maxValueSize)))
	}
	c.names = append(c.names, strings.ToLower(stem(shown)))
	slices.Sort(c.names)
	c.names = slices.Compact(c.names)
	return c
}

// files lists the declarations under dir. It follows a link to a folder, as to
// a shared collection, but no link inside that, so it cannot go round in circles.
func (s Source) files(dir string, follow bool) (files []string, err error) {
	entries, err := fs.ReadDir(s.FS, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		file, isDir := path.Join(dir, entry.Name()), entry.IsDir()
		if follow && entry.Type()&fs.ModeSymlink != 0 {
			info, err := fs.Stat(s.FS, file)
			isDir = err == nil && info.IsDir()
		}
		switch {
		case name[0] == '.' || name == "readme.md":
		case isDir:
			below, failed := s.files(file, follow && entry.IsDir())
			files, err = append(files, below...), errors.Join(err, failed)
		case path.Ext(name) == ".md":
			files = append(files, file)
		}
	}
	return files, err
}
