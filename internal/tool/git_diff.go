package tool

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"contenox/internal/git"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

type gitDiffArgs struct {
	Staged bool   `json:"staged,omitempty"`
	Base   string `json:"base,omitempty" jsonschema:"all work since leaving this branch; auto: the default branch"`
	Range  string `json:"range,omitempty" jsonschema:"A..B"`
	Path   string `json:"path,omitempty"`
	Stat   bool   `json:"stat,omitempty"`
}

var gitDiffTool = Define(toolset.GitDiff, "By default staged and unstaged.", prepareGitDiff)

func prepareGitDiff(_ context.Context, env *Env, a gitDiffArgs) (*Prepared, error) {
	if a.Range != "" && (a.Base != "" || a.Staged) {
		return nil, &BadArguments{"range cannot go with base or staged; give one of them"}
	}
	return prepareGit(env, toolset.GitDiff, a.Path, a.judged(), a.run)
}

// judged gives the arguments as the envelope sees them.
func (a gitDiffArgs) judged() map[string]any {
	return map[string]any{"staged": a.Staged, "base": a.Base, "range": a.Range, "stat": a.Stat}
}

// diffSide is one labelled comparison of a result.
type diffSide struct {
	label string
	git.Comparison
	// numbered is set for a branch or a range, which is what gets reviewed.
	numbered bool
}

func (a gitDiffArgs) run(ctx context.Context, g *gitCall) (Result, error) {
	sides, err := a.sides(ctx, g.repo)
	if err != nil {
		return Result{}, err
	}
	untracked, err := g.untracked(ctx, sides[len(sides)-1])
	if err != nil {
		return Result{}, err
	}
	heading := ""
	if len(untracked) > 0 {
		names := text.Line(text.Some(untracked, 20), g.room/8)
		heading = fmt.Sprintf("%s, in no diff (read_file shows them): %s\n", text.Count(len(untracked), "untracked file"), names)
	}
	result, err := g.diff(ctx, heading, a.Stat, sides...)
	if err != nil {
		return Result{}, err
	}
	for _, name := range untracked[:min(len(untracked), maxUntrackedNamed)] {
		result.Seen.Excepted[name] = "untracked"
	}
	return result, nil
}

// untracked lists the files that a comparison with the working tree leaves out.
func (g *gitCall) untracked(ctx context.Context, side diffSide) ([]string, error) {
	if side.To != "" || side.Staged {
		return nil, nil
	}
	names, err := g.repo.UntrackedUnder(ctx, g.path)
	// The runner's own settings are no part of anybody's change.
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".contenox/") }), err
}

// maxUntrackedNamed bounds how many untracked files the outcome names as unread.
const maxUntrackedNamed = 1000

func (a gitDiffArgs) sides(ctx context.Context, repo *git.Repo) ([]diffSide, error) {
	switch {
	case a.Range != "":
		return rangeSide(ctx, repo, a.Range)
	case strings.Contains(a.Base, ".."):
		return ownCommitsSide(ctx, repo, a.Base)
	case a.Base != "":
		return a.branchSide(ctx, repo)
	}
	head, err := repo.Head(ctx)
	if err == nil && head == "" {
		head, err = repo.EmptyTree(ctx)
	}
	sides := []diffSide{{label: "Staged", Comparison: git.Comparison{From: head, Staged: true}}}
	if !a.Staged {
		sides = append(sides, diffSide{label: "Unstaged"})
	}
	return sides, err
}

// rangeSide reads a range as git diff does.
func rangeSide(ctx context.Context, repo *git.Repo, spec string) ([]diffSide, error) {
	span, err := repo.ResolveRange(ctx, spec)
	if err == nil && span.Dots == "..." {
		span.From, err = repo.MergeBase(ctx, span.From, span.To)
	}
	if span.Dots == "" {
		return []diffSide{{"From " + spec + " to the working tree", git.Comparison{From: span.To}, true}}, err
	}
	return []diffSide{{spec, git.Comparison{From: span.From, To: span.To}, true}}, err
}

// ownCommitsSide is what the commits of a range change, as git log would list them.
func ownCommitsSide(ctx context.Context, repo *git.Repo, spec string) ([]diffSide, error) {
	span, err := repo.ResolveRange(ctx, spec)
	if err != nil {
		return nil, err
	}
	base, _, _ := strings.Cut(spec, "..")
	fork, err := repo.ForkPoint(ctx, cmp.Or(base, "HEAD"), span.To)
	return []diffSide{{spec, git.Comparison{From: fork, To: span.To}, true}}, err
}

func (a gitDiffArgs) branchSide(ctx context.Context, repo *git.Repo) (_ []diffSide, err error) {
	if a.Base == "auto" {
		if a.Base, err = repo.DefaultBranch(ctx); err != nil {
			return nil, err
		}
	}
	fork, err := repo.ForkPoint(ctx, a.Base, "HEAD")
	if err != nil {
		if name, _ := repo.DefaultBranch(ctx); name != "" && name != a.Base {
			err = fmt.Errorf("%w. The default branch here is %s", err, name)
		}
		return nil, err
	}
	included := "uncommitted"
	if a.Staged {
		included = "staged"
	}
	label := fmt.Sprintf("Since %s, %s work included", a.Base, included)
	return []diffSide{{label, git.Comparison{From: fork, Staged: a.Staged}, true}}, nil
}

// diffFile is a changed file. Its Patch is empty when it is not to be shown.
type diffFile struct {
	*git.FileDiff
	side int
	// exception is why it need not be read, if it need not.
	exception string
	// note says what is left out of it, for the listing.
	note string
	// shown is how many bytes of Patch are in the result's text.
	shown int
	// excerpt is the start of a generated file's patch, for when there is nothing else to show.
	excerpt string
}

// diff reads the comparisons in one pass each, holding at most gitKept bytes of them.
func (g *gitCall) diff(ctx context.Context, heading string, statOnly bool, sides ...diffSide) (Result, error) {
	var files []*diffFile
	room := gitKept
	for i, side := range sides {
		// Narrowed to a path, git shows a file that was moved there as new.
		var renames map[string]string
		var err error
		if g.path != "." && !statOnly {
			if renames, err = g.repo.Renames(ctx, side.Comparison); err != nil {
				return Result{}, err
			}
		}
		side.Path = g.path
		err = g.repo.Diff(ctx, side.Comparison, func(d *git.FileDiff) {
			file := &diffFile{FileDiff: d, side: i}
			files = append(files, file)
			show := g.classify(file, renames[d.Path])
			if side.numbered {
				d.Patch = numbered(d)
			}
			if !show || statOnly {
				if file.exception == "generated" && !statOnly && len(files) <= mostExcerpts {
					file.excerpt = strings.Clone(wholeLines(d.Patch, excerptSize))
				}
				d.Patch = ""
			} else if len(d.Patch) > room {
				d.Patch, d.Partial, file.note = "", true, "not held: ask by path"
			}
			room -= len(d.Patch)
		})
		if err != nil {
			return Result{}, err
		}
	}
	showLoneGenerated(files)
	return fitDiff(heading, sides, files, g.room, statOnly), nil
}

// How much is shown of a change to nothing but lock and generated files.
const mostExcerpts, excerptSize = 3, 3 << 10

// showLoneGenerated gives the model something to describe when only such files have changed.
func showLoneGenerated(files []*diffFile) {
	if slices.ContainsFunc(files, func(file *diffFile) bool { return file.Patch != "" }) {
		return
	}
	for _, file := range files {
		if file.excerpt != "" {
			file.Patch, file.Partial, file.note = file.excerpt, true, "lock or generated: at most its start"
		}
	}
}

// classify sets a file's exception and note, and reports whether its patch is to be shown.
func (g *gitCall) classify(file *diffFile, movedFrom string) bool {
	switch {
	case g.withholds(file.Patch, file.Path, file.OldPath, movedFrom) || g.isCopy(file.Path, file.Blobs...):
		file.exception, file.note = "withheld", "withheld"
		return false
	case file.Binary:
		file.exception, file.note = "binary", "binary"
		return false
	case looksGenerated(file.FileDiff):
		if file.exception = "generated"; file.Path != g.path {
			file.note = "lock or generated"
			return false
		}
	case file.Status == 'D':
		file.exception = "deleted"
	case file.LongLines > 0:
		file.exception, file.note = "generated", "very long lines cut"
	}
	if file.Partial {
		file.note = "only the first MiB: use read_file"
	}
	return true
}

// looksGenerated knows lock files and build output by name, and the rest by the
// comment that generators put in the first lines.
func looksGenerated(d *git.FileDiff) bool {
	name := path.Base(d.Path)
	if slices.ContainsFunc([]string{
		".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl", "npm-shrinkwrap.json", "go.sum", "go.work.sum",
		"Package.resolved", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py", "_templ.go",
	}, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
		return true
	}
	_, hunk, _ := strings.Cut(text.Head(d.Patch, 1500), "\n@@ ")
	lines := strings.SplitN(hunk, "\n", 7)
	if !strings.Contains(lines[0], " +1,") {
		return false
	}
	// A change cannot excuse itself from review by adding the comment to an old file.
	return slices.ContainsFunc(lines[1:min(len(lines), 6)], func(line string) bool {
		comment := strings.TrimLeft(line, "+ /#*")
		return (d.Status == 'A' || strings.HasPrefix(line, " ")) &&
			(strings.HasPrefix(comment, "@generated") || strings.HasPrefix(comment, "Code generated ") && strings.Contains(comment, "DO NOT EDIT"))
	})
}
