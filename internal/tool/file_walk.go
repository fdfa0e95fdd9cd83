package tool

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/text"
)

const (
	// maxFound bounds what one search collects, in bytes.
	maxFound   = 256 << 10
	maxPattern = 4 << 10
)

// readers is how many goroutines read files.
func readers() int { return min(runtime.GOMAXPROCS(0), 8) }

// A tree is the files under a path that git does not ignore.
type tree struct {
	env *Env
	// Git has to walk the tree itself to list what is untracked, so it is asked only if there is any.
	tracked   listing
	untracked func() (listing, error)

	files []treeFile
	// ignored counts the files and folders left out; unreadable names folders.
	ignored    int
	unreadable []string
}

// A listing holds what git lists (true) and the folders that lead there (false).
type listing map[string]bool

func listingOf(names []string, err error) (listing, error) {
	l := make(listing, len(names))
	for _, name := range names {
		l[name] = true
		for known := false; !known && name != "."; {
			name = path.Dir(name)
			if _, known = l[name]; !known {
				l[name] = false
			}
		}
	}
	return l, err
}

// listed reports whether git lists rel or anything in it, and whether it can tell about what is inside.
func (t *tree) listed(rel string) (known, inside bool) {
	if isLeaf, known := t.tracked[rel]; known {
		return true, !isLeaf
	}
	untracked, err := t.untracked()
	if err != nil {
		return true, false // as git does, search more and not less
	}
	isLeaf, known := untracked[rel]
	return known, known && !isLeaf
}

type treeFile struct {
	rel     string
	regular bool
}

// walkTree lists the files at or under rel, sorted. Git says what is ignored
// wherever it can: that covers the user's own excludes and files that are
// tracked in spite of a rule. Outside a repository, inside a submodule and
// inside an ignored folder that was asked for by name, .gitignore files decide.
func walkTree(ctx context.Context, env *Env, rel string) (*tree, error) {
	file, info, err := env.Workspace.OpenFile(rel)
	if err != nil {
		return nil, explainOpen(ctx, env, rel, err)
	}
	_ = file.Close()
	env.Inventory.Recheck()
	if _, err := env.Inventory.Refresh(ctx); err != nil {
		return nil, err
	}
	t := &tree{env: env}
	if !info.IsDir() {
		t.files = []treeFile{{rel, true}}
		return t, nil
	}
	byGit := false
	if _, inRepository := git.TopLevel(env.Workspace.Root); inRepository {
		repo := git.Open(env.Workspace.Root)
		t.tracked, _ = listingOf(repo.TrackedUnder(ctx, rel)) // An error comes again for the untracked.
		t.untracked = sync.OnceValues(func() (listing, error) { return listingOf(repo.UntrackedUnder(ctx, rel)) })
		_, byGit = t.listed(rel)
	}
	t.walk(ctx, rel, byGit, nil)
	slices.SortFunc(t.files, func(a, b treeFile) int { return strings.Compare(a.rel, b.rel) })
	slices.Sort(t.unreadable)
	return t, ctx.Err()
}

// entries takes a folder's from the inventory, which has listed all but installed packages.
func (t *tree) entries(dir string) ([]fs.DirEntry, error) {
	if entries, _ := t.env.Inventory.Entries(path.Join(t.env.Workspace.Root, dir)); len(entries) > 0 {
		return entries, nil
	}
	folder, _, err := t.env.Workspace.OpenFile(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	entries, err := folder.ReadDir(-1)
	// The inventory vouches for no file that has come since it looked.
	if !policy.Installed(dir + "/") {
		return nil, err
	}
	return entries, err
}

func (t *tree) walk(ctx context.Context, dir string, byGit bool, rules []ignoreRule) {
	entries, err := t.entries(dir)
	if err != nil || ctx.Err() != nil {
		t.unreadable = append(t.unreadable, change.Quote(dir))
		return
	}
	if !byGit && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		rules = slices.Concat(rules, t.readIgnoreRules(dir))
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	for _, entry := range entries {
		rel := prefix + entry.Name()
		if offLimits(t.env, rel) {
			continue
		}
		wanted, gitKnowsInside := !ignores(rules, rel, entry), false
		if byGit {
			wanted, gitKnowsInside = t.listed(rel)
		}
		switch {
		case !wanted:
			t.ignored++
		case entry.IsDir():
			t.walk(ctx, rel, gitKnowsInside, rules)
		default:
			t.files = append(t.files, treeFile{rel, entry.Type().IsRegular()})
		}
	}
}

// omissions says what the walk left out. Ignored paths matter to a search that
// found nothing.
func (t *tree) omissions(foundNothing bool) string {
	notes := omitted("could not be listed", t.unreadable)
	if foundNothing && t.ignored > 0 {
		notes += "[what git ignores was left out; to search such a folder, give it as path]\n"
	}
	return notes
}

func omitted(why string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("[%s: %s]\n", why, text.Some(names, 10))
}

func offLimits(env *Env, rel string) bool { return env.Workspace.Conceals(rel) || isGits(env, rel) }

// An ignoreRule is one line of the .gitignore in the folder that prefix names.
type ignoreRule struct {
	prefix, pattern                string
	negated, anchored, foldersOnly bool
}

func (t *tree) readIgnoreRules(dir string) (rules []ignoreRule) {
	file, _, err := t.env.Workspace.OpenFile(path.Join(dir, ".gitignore"))
	if err != nil {
		return nil // as git does, search more and not less
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	content, _ := text.Decode(data)
	for line := range strings.Lines(content) {
		if line = strings.TrimRight(line, " \n"); line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{prefix: strings.TrimPrefix(dir+"/", "./")}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		rule.anchored = strings.Contains(line, "/")
		if strings.HasSuffix(line, "/**") { // what is inside, and not the folder itself
			line += "/*"
		}
		rule.pattern = strings.ReplaceAll(strings.TrimPrefix(line, "/"), "{", `\{`)
		rules = append(rules, rule)
	}
	return rules
}

func ignores(rules []ignoreRule, rel string, entry fs.DirEntry) bool {
	for _, rule := range slices.Backward(rules) {
		name := entry.Name()
		if rule.anchored {
			name = rel[len(rule.prefix):]
		}
		if (entry.IsDir() || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.pattern, name) {
			return !rule.negated
		}
	}
	return false
}

// globUnder makes a test for workspace-relative paths under dir. A pattern with
// no slash is for names at any depth; one with a slash starts at dir or at the
// workspace's root. A leading ! turns the test round.
func globUnder(env *Env, dir, pattern string) (func(rel string) bool, error) {
	glob, negated := strings.CutPrefix(pattern, "!")
	anchored := strings.Contains(glob, "/")
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, env.Workspace.Root+"/"), "./")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	switch {
	case len(glob) > maxPattern || strings.Count(glob, "{") > 8 || !doublestar.ValidatePattern(glob):
		return nil, &BadArguments{fmt.Sprintf("%q is not a usable glob; write one such as *.go or src/**/*.{ts,tsx}", text.Head(pattern, 100))}
	case path.IsAbs(glob) || strings.HasPrefix(glob, "../"):
		return nil, &BadArguments{"a glob cannot start with / or ../; give the folder to search as path"}
	}
	return func(rel string) bool {
		if !anchored {
			return glob == "" || doublestar.MatchUnvalidated(glob, path.Base(rel)) != negated
		}
		matches := doublestar.MatchUnvalidated(glob, rel) || dir != "." && doublestar.MatchUnvalidated(glob, strings.TrimPrefix(rel, dir+"/"))
		return matches != negated
	}, nil
}
