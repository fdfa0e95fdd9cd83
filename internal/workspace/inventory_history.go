package workspace

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"contenox/internal/disk"
	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/secret"
	"contenox/internal/toolset"
)

// History says how to keep a command from the versions of withheld files in a repository's objects.
type History struct {
	// Hidden has the files that hold one, by absolute name.
	Hidden []string
	// Lent, if git would miss those, is a folder of objects to use in the place of the repository's.
	Lent string
}

const (
	// withheldVersion is what git's history shows of a withheld file.
	withheldVersion = "[withheld by contenox]\n"
	// largestStray bounds the blobs without a name that are read as settings, which is slow.
	largestStray = 8 << 10
	// sieveVersion changes with isTelling, whose verdicts are cached.
	sieveVersion = "2"
)

// History searches a repository, which has no Top if it has no checkout. What it finds and
// makes is kept in caches. shown is what the command sees of the workspace's own files.
func (v *Inventory) History(ctx context.Context, repo git.Layout, caches string, shown StandIns) (History, error) {
	h := history{Inventory: v, repo: repo, shown: shown}
	// A file that is withheld through a link has an ordinary name.
	h.linked = slices.DeleteFunc(slices.Sorted(slices.Values(shown.withheld)), v.envelope.MayWithholdName)
	key := append([]string{sieveVersion, v.envelope.NamesKey(), v.workspace.Root, repo.Top}, h.linked...)
	sieve := git.Sieve{Key: strings.Join(key, "\x00"), Name: h.mayWithhold, Text: isTelling}
	h.present = h.withheldBlobs()
	sieve.IDs = slices.Sorted(maps.Keys(h.present))
	store, err := repo.SearchObjects(ctx, caches, sieve)
	if err != nil {
		return History{}, err
	}
	defer func() { _ = store.Close() }()
	instead, missed := h.versions(ctx, store.Suspects)
	found := History{Hidden: store.Holding(slices.Collect(maps.Keys(instead)))}
	if missed || slices.ContainsFunc(found.Hidden, func(file string) bool { return path.Ext(file) == ".pack" }) {
		found.Lent, err = store.Lend(ctx, instead)
	}
	return found, err
}

// history judges the files of one repository, by their paths from its top.
type history struct {
	*Inventory
	repo   git.Layout
	shown  StandIns
	linked []string
	// present has the ids of the withheld files' contents, by which a blob is known under any name or none.
	present map[string]bool
}

func (h history) withheldBlobs() map[string]bool {
	ids := map[string]bool{}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, rel := range h.shown.withheld[:min(len(h.shown.withheld), gatheredFiles)] {
		file, _ := h.identify(rel)
		for _, id := range h.idsOf(version{rel, file}) {
			ids[id] = true
		}
	}
	return ids
}

// local gives the workspace's name for a path. One that lies elsewhere is judged as if it were inside.
func (h history) local(full string) string {
	if rel, inside := disk.Relative(h.workspace.Root, filepath.Join(h.repo.Top, full)); inside {
		return rel
	}
	return full
}

func (h history) mayWithhold(full string) bool {
	rel := h.local(full)
	_, isLinked := slices.BinarySearch(h.linked, rel)
	return isLinked || h.envelope.MayWithholdName(rel)
}

// isTelling reports whether the text of a blob gives a secret, where its name does not settle that.
func isTelling(full string, data []byte) bool {
	if full != "" {
		return policy.MayHoldLogin(full) && secret.HoldsLogin(string(data))
	}
	return mayHaveBeenSecret(data)
}

// mayHaveBeenSecret judges a blob that was staged and never committed, so that its name is lost.
// Nothing needs it once it has left the index, and a doubt counts against it.
func mayHaveBeenSecret(data []byte) bool {
	text := strings.TrimSpace(string(data))
	_, hasToken := secret.Find(text)
	switch {
	case hasToken || git.IsBinary(data) || strings.Contains(text, `"terraform_version"`):
		return true
	case len(data) > largestStray:
		return false
	}
	isBareKeys := !strings.ContainsAny(text, " \t")
	return isBareKeys || secret.IsDotenv(text) || secret.HoldsLogin(text)
}

func (h history) withholds(full string, telling bool) bool {
	rel := h.local(full)
	if policy.MayHoldLogin(rel) && !policy.SecretLooking(rel) && !telling && !h.envelope.Fences(rel) {
		return false
	}
	return h.envelope.WithholdsText(toolset.Files, toolset.ReadFile, rel, func() bool { return telling })
}

func (h history) isWithheld(id string, s git.Suspect) bool {
	switch {
	case s.Name != "":
		return h.withholds(s.Name, s.Telling)
	case s.Sought:
		return h.isCopy("", id)
	}
	return s.Telling || h.present[id]
}

func (h history) isCopy(full, id string) bool {
	return h.present[id] && h.CopiedFrom(h.local(full), id) != ""
}

// versions gives the withheld blobs, each with what stands in for it. missed is set if a commit or the index has one.
func (h history) versions(ctx context.Context, suspects map[string]git.Suspect) (_ map[string][]byte, missed bool) {
	instead := map[string][]byte{}
	if len(suspects) == 0 {
		return instead, false
	}
	for id, s := range suspects {
		if h.isWithheld(id, s) {
			instead[id] = []byte(withheldVersion)
		}
	}
	h.matchWorkspace(instead)
	if len(instead) == 0 {
		return instead, false
	}
	staged := map[string]bool{}
	if h.repo.Top != "" {
		// The same contents may be tracked under an open name, as a template's are. On an error they stay hidden.
		_ = git.Open(h.repo.Top).EachIndexed(ctx, func(id, full string) {
			if instead[id] == nil {
				return
			}
			staged[id] = true
			if !h.withholds(full, suspects[id].Telling) && !h.isCopy(full, id) {
				delete(instead, id)
			}
		})
	}
	for id := range instead {
		missed = missed || staged[id] || suspects[id].Name != "" || suspects[id].Sought
	}
	return instead, missed
}

// matchWorkspace has HEAD show each file as the command sees it.
func (h history) matchWorkspace(instead map[string][]byte) {
	for _, id := range git.BlobIDs(nil) {
		delete(instead, id)
	}
	for rel, committed := range h.shown.committed {
		shown := h.shown.Contents[rel]
		for _, id := range git.BlobIDs(committed) {
			if slices.Contains(h.shown.Open, rel) || shown != nil && slices.Equal(shown, committed) {
				delete(instead, id)
			} else if instead[id] != nil && shown != nil {
				instead[id] = shown
			}
		}
	}
}
