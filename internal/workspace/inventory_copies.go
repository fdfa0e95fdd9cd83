package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/policy"
)

// shortestOriginal is the size under which two files are the same by chance.
const shortestOriginal = 8

// copies knows the files that have the very contents of a secret one. The Inventory's lock guards it.
type copies struct {
	// originals has the secret files by their size.
	originals map[int64][]version
	// ids has what git would call each file's contents.
	ids map[version][]string
	// of has the original of each copy, or "" for one that is harmless.
	of map[version]string
	// own has what the mission wrote, which cannot have come from a file that it may not read.
	own map[string]change.Sum
	// inHead has the names of each blob in HEAD. It is nil until a match is found.
	inHead map[string][]string
}

// Own says that the mission wrote these files, or is about to.
func (v *Inventory) Own(set change.Set) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range set {
		v.copies.own[e.Path] = e.After.Sum
	}
}

func (v *Inventory) findOriginals() {
	v.copies.originals = map[int64][]version{}
	for rel, file := range v.suspects {
		if file.size >= shortestOriginal && file.size <= maxFixture && v.looksSecret(rel) {
			v.copies.originals[file.size] = append(v.copies.originals[file.size], version{rel, file})
		}
	}
}

func (v *Inventory) looksSecret(rel string) bool {
	return policy.SecretLooking(rel) || policy.MayHoldLogin(rel) && v.HoldsLogin(rel)
}

// originalOf names the secret file that rel is a copy of, or gives "". A new copy changes the revision.
func (v *Inventory) originalOf(rel string) string {
	if len(v.copies.originals) == 0 {
		return ""
	}
	file, _ := v.identify(rel)
	found := version{rel, file}
	if original, known := v.copies.of[found]; known || v.copies.originals[file.size] == nil || v.looksSecret(rel) {
		return original
	}
	for _, original := range v.copies.originals[file.size] {
		if !slices.Equal(v.idsOf(found), v.idsOf(original)) {
			continue
		}
		if v.isHarmless(rel, original) {
			v.copies.of[found] = ""
			return ""
		}
		v.copies.of[found] = original.rel
		v.revision++
		return original.rel
	}
	return ""
}

// CopiedFrom names the secret file that a blob is a copy of, or gives "". rel is the blob's name, if it has one.
func (v *Inventory) CopiedFrom(rel, id string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	_ = v.refresh(context.Background()) // Only the context could make it fail.
	for _, sameSize := range v.copies.originals {
		for _, original := range sameSize {
			if original.rel != rel && slices.Contains(v.idsOf(original), id) && !v.isHarmless(rel, original) {
				return original.rel
			}
		}
	}
	return ""
}

func (v *Inventory) idsOf(file version) []string {
	if _, known := v.copies.ids[file]; !known {
		data, _ := v.readStart(file.rel, maxFixture) // What cannot be read gives nothing away.
		v.copies.ids[file] = git.BlobIDs(data)
	}
	return v.copies.ids[file]
}

// isHarmless reports whether a file named rel gives nothing away by having the contents of original.
func (v *Inventory) isHarmless(rel string, original version) bool {
	data, _ := v.readStart(original.rel, maxFixture)
	isOpen := func(name string) bool {
		return !v.envelope.MayWithholdName(name) || bytes.Equal(harmlessPart(name, data), data)
	}
	if v.copies.own[rel] == sha256.Sum256(data) || slices.ContainsFunc(v.namesInHead(original), isOpen) {
		return true
	}
	if !policy.IsTemplate(rel) {
		return false
	}
	// People add a setting to a file and to its template alike.
	added := v.uncommittedLines(rel, data)
	return bytes.Equal(harmlessPart(path.Base(original.rel), added), added)
}

// namesInHead lists the files of HEAD that have the same contents.
func (v *Inventory) namesInHead(file version) (names []string) {
	if v.copies.inHead == nil {
		v.copies.inHead = map[string][]string{}
		entries, _ := git.Open(v.workspace.Root).Entries(context.Background(), "HEAD", ".") // There may be no commit.
		for name, entry := range entries {
			v.copies.inHead[entry.ID] = append(v.copies.inHead[entry.ID], name)
		}
	}
	for _, id := range v.idsOf(file) {
		names = append(names, v.copies.inHead[id]...)
	}
	return names
}

// uncommittedLines gives the lines of data that HEAD's version of rel lacks.
func (v *Inventory) uncommittedLines(rel string, data []byte) []byte {
	ctx, repo := context.Background(), git.Open(v.workspace.Root)
	tracked, _ := repo.Indexed(ctx, []string{rel}) // On an error it counts as untracked.
	inHead, _ := repo.Committed(ctx, tracked)
	committed := map[string]bool{}
	for line := range strings.Lines(string(inHead[rel])) {
		committed[strings.TrimSpace(line)] = true
	}
	var added []byte
	for line := range strings.Lines(string(data)) {
		if !committed[strings.TrimSpace(line)] {
			added = append(added, line...)
		}
	}
	return added
}
