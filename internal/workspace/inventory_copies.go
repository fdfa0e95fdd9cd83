package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/testfile"
)

// shortestOriginal is the size under which two files are the same by chance.
const shortestOriginal = 8

func (v *Inventory) findOriginals() {
	v.originals = map[int64][]string{}
	for rel, file := range v.suspects {
		if file.size < shortestOriginal || file.size > maxSettings || testfile.IsTest(rel) {
			continue
		}
		if policy.SecretLooking(rel) || policy.MayHoldLogin(rel) && v.HoldsLogin(rel) {
			v.originals[file.size] = append(v.originals[file.size], rel)
		}
	}
}

// noteCopy makes a file with the very contents of a secret one into another name of that.
func (v *Inventory) noteCopy(rel string) {
	if len(v.originals) == 0 {
		return
	}
	info, err := os.Lstat(filepath.Join(v.workspace.Root, rel))
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	for _, original := range v.originals[info.Size()] {
		if original != rel && !slices.Contains(v.links[rel], original) && v.isCopy(rel, original) {
			v.links[rel] = append(v.links[rel], original)
			v.revision++
		}
	}
}

// isCopy spares a template and a file that is as git has it: a `.env` with the same contents was made from that.
func (v *Inventory) isCopy(rel, original string) bool {
	data, err := v.readStart(rel, maxSettings)
	secrets, secretsErr := v.readStart(original, maxSettings)
	if err != nil || secretsErr != nil || !bytes.Equal(data, secrets) || policy.IsTemplate(rel) {
		return false
	}
	indexed, _ := git.Open(v.workspace.Root).Indexed(context.Background(), []string{rel}) // On an error it counts as untracked.
	return !slices.Contains(git.BlobIDs(data), indexed[rel])
}
