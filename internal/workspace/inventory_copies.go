package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"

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
	sums      map[version]change.Sum
	// of has the original of each copy, or "" for one that is harmless.
	of map[version]string
}

func (v *Inventory) findOriginals() {
	v.copies.originals = map[int64][]version{}
	for rel, file := range v.suspects {
		if file.size >= shortestOriginal && file.size <= maxSettings && v.looksSecret(rel) {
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
		if v.sumOf(found) != v.sumOf(original) {
			continue
		}
		if v.isHarmless(found, original) {
			v.copies.of[found] = ""
			return ""
		}
		v.copies.of[found] = original.rel
		v.revision++
		return original.rel
	}
	return ""
}

func (v *Inventory) sumOf(file version) change.Sum {
	if _, known := v.copies.sums[file]; !known {
		data, _ := v.readStart(file.rel, maxSettings) // What cannot be read gives nothing away.
		v.copies.sums[file] = sha256.Sum256(data)
	}
	return v.copies.sums[file]
}

// isHarmless reports whether the secret file was made from the other, which is then a template
// or is committed, or whether it is a fixture or a certificate that commands may read anyway.
func (v *Inventory) isHarmless(file, original version) bool {
	if policy.IsTemplate(file.rel) && file.modified <= original.modified {
		return true
	}
	data, _ := v.readStart(file.rel, maxSettings)
	ctx, repo := context.Background(), git.Open(v.workspace.Root)
	tracked, _ := repo.Indexed(ctx, []string{file.rel, original.rel}) // On an error they count as untracked.
	inHead, _ := repo.Committed(ctx, tracked)
	if committed := inHead[original.rel]; committed != nil && bytes.Equal(harmlessPart(original.rel, committed), data) {
		return true
	}
	return inHead[file.rel] != nil && bytes.Equal(inHead[file.rel], data)
}
