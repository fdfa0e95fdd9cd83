package workspace

import (
	"os"
	"path/filepath"

	"contenox/internal/policy"
	"contenox/internal/toolset"
)

// Watch has the workspace watched from the next Refresh on, so that Vanished can tell.
func (v *Inventory) Watch() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.walker.Watch()
	v.Expire()
}

func (v *Inventory) noteWritten(rel string) {
	if v.workspace.Conceals(rel) {
		return
	}
	v.written[rel] = true
	if v.envelope.MayWithholdName(rel) {
		v.made[rel] = true
	}
}

// Vanished lists the files that were written and are gone, and that may have been withheld.
// It covers the time up to the last Refresh, and gives each once.
func (v *Inventory) Vanished() (names []string) {
	v.mu.Lock()
	made := v.made
	v.made = map[string]bool{}
	v.mu.Unlock()
	for rel := range made {
		// An editor's passing copy of a settings file holds what that does.
		mayHaveHeldLogin := func() bool { return !v.exists(policy.Original(rel)) || v.HoldsLogin(policy.Original(rel)) }
		if !v.exists(rel) && v.envelope.WithholdsText(toolset.Files, toolset.ReadFile, rel, mayHaveHeldLogin) {
			names = append(names, rel)
		}
	}
	return names
}

func (v *Inventory) exists(rel string) bool {
	_, err := os.Lstat(filepath.Join(v.workspace.Root, rel))
	return err == nil
}
