package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// versionTag is a tag read as a package's name and a version, as in api/v1.2.0-rc1 or web@3.1.
type versionTag struct {
	name, commit string
	pack         string
	numbers      []int
	candidate    bool
}

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*?)[vV]?(\d+(?:\.\d+)+|\d+$)(.*)$`)
})

func parseVersionTag(name string) (versionTag, bool) {
	parts := versionPattern().FindStringSubmatch(name)
	if parts == nil {
		return versionTag{}, false
	}
	tag := versionTag{name: name, pack: parts[1]}
	for digits := range strings.SplitSeq(parts[2], ".") {
		number, _ := strconv.Atoi(digits) // one that is too long counts as the largest
		tag.numbers = append(tag.numbers, number)
	}
	suffix := strings.ToLower(strings.TrimLeft(parts[3], ".-"))
	final := strings.HasPrefix(suffix, "+") || strings.HasPrefix(suffix, "post")
	tag.candidate = !final && !slices.Contains([]string{"", "final", "release"}, suffix)
	return tag, true
}

// versionTags lists the version tags in the history of a commit, the newest first.
func (r *Repo) versionTags(ctx context.Context, commit string) ([]versionTag, error) {
	out, err := r.ask(ctx, "for-each-ref", "--merged="+commit, "--sort=-version:refname", "--sort=-creatordate",
		"--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags/")
	if err != nil {
		return nil, err
	}
	var dotted, plain []versionTag
	for line := range strings.Lines(out) {
		words := strings.Fields(line)
		tag, ok := parseVersionTag(words[0])
		if !ok {
			continue
		}
		tag.commit = words[len(words)-1]
		if len(tag.numbers) > 1 {
			dotted = append(dotted, tag)
		} else {
			plain = append(plain, tag)
		}
	}
	// A name such as build-17 is a release only in a project that has no better ones.
	return append(dotted, plain...), nil
}

// ErrShallow is the error for history that a shallow clone lacks.
var ErrShallow = errors.New("this clone is shallow, so commits and tags of the release may be missing; " +
	"run `git fetch --unshallow --tags origin`, or give actions/checkout fetch-depth: 0")

// LastRelease returns the range of the release that ends at a tag or at HEAD. It starts
// at the release before, of the same package, and passes over release candidates. A first
// release starts at the root commit. Where tags of several packages would do, one whose
// name holds hint is preferred.
func (r *Repo) LastRelease(ctx context.Context, end, hint string) (string, error) {
	if r.Shallow() {
		return "", ErrShallow
	}
	commit, err := r.Resolve(ctx, end)
	if err != nil {
		return "", err
	}
	tags, err := r.versionTags(ctx, commit)
	if err != nil {
		return "", err
	}
	if current, ok := currentTag(tags, end, hint, commit); ok {
		if current.commit == commit {
			end = current.name
		}
		if previous, ok := previousRelease(tags, current, commit); ok {
			return previous.name + ".." + end, nil
		}
	}
	roots, err := r.ask(ctx, "rev-list", "--first-parent", "--max-parents=0", "--abbrev-commit", commit)
	return roots + ".." + end, err
}

// currentTag is the tag that tells which package is meant: the one named, or else the newest.
// Dates may be equal or wrong, so one on the commit itself counts as the newest.
func currentTag(tags []versionTag, named, hint, commit string) (versionTag, bool) {
	for _, fits := range []func(versionTag) bool{
		func(t versionTag) bool { return t.name == named },
		func(t versionTag) bool { return strings.Contains(t.pack, hint) && t.commit == commit },
		func(t versionTag) bool { return strings.Contains(t.pack, hint) },
		func(versionTag) bool { return true },
	} {
		if at := slices.IndexFunc(tags, fits); at >= 0 {
			return tags[at], true
		}
	}
	return versionTag{}, false
}

func previousRelease(tags []versionTag, current versionTag, end string) (versionTag, bool) {
	earlier := slices.DeleteFunc(slices.Clone(tags), func(t versionTag) bool {
		later := current.commit == end && slices.Compare(t.numbers, current.numbers) > 0
		return t.pack != current.pack || t.candidate || t.commit == end || later
	})
	if len(earlier) == 0 {
		return versionTag{}, false
	}
	return slices.MaxFunc(earlier, func(a, b versionTag) int { return slices.Compare(a.numbers, b.numbers) }), true
}

// Released returns the history that a release's range stands for. Unlike git, it reads A...B
// as A..B, and takes in an untagged root commit at the start, which is how a first release
// is asked for. A range that is empty, or that a shallow clone cuts short, is an error.
func (r *Repo) Released(ctx context.Context, spec string) (History, error) {
	span, err := r.ResolveRange(ctx, spec)
	if err != nil {
		return History{}, err
	}
	history := History{Revisions: []string{span.To}}
	fromRoot := span.From == ""
	if start, _, _ := strings.Cut(spec, ".."); start != "" && strings.HasPrefix(span.From, start) && !r.Shallow() {
		c, err := r.ReadCommit(ctx, span.From)
		if err != nil {
			return History{}, err
		}
		fromRoot = len(c.Parents) == 0 && (c.Tags == "" || c.ID == span.To)
	}
	if !fromRoot {
		history.Revisions = append(history.Revisions, "^"+span.From)
	}
	count, err := r.Count(ctx, history)
	if err != nil {
		return History{}, err
	}
	if count == 0 {
		return History{}, fmt.Errorf("the range %s has no commits; the older end comes first, as in v1.0.0..v1.1.0", spec)
	}
	if !r.Shallow() {
		return history, nil
	}
	// The commits at which a shallow clone ends show no parents.
	cut, err := r.ask(ctx, r.historyArgs(history, "rev-list", "--max-parents=0")...)
	if err == nil && cut != "" {
		err = ErrShallow
	}
	return history, err
}
