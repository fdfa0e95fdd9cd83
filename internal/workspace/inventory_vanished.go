package workspace

import (
	"os"
	"path/filepath"
)

// Watch has the workspace watched from the next Refresh on, so that Vanished can tell.
func (v *Inventory) Watch() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.walker.Watch()
	v.Expire()
}

func (v *Inventory) noteMade(rel string) {
	if !v.workspace.Conceals(rel) && v.envelope.MayWithholdName(rel) {
		v.made[rel] = true
	}
}

// Vanished lists the files that were made under a name which may be withheld, and are gone.
// It covers the time up to the last Refresh, and gives each once.
func (v *Inventory) Vanished() (names []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for rel := range v.made {
		if _, err := os.Lstat(filepath.Join(v.workspace.Root, rel)); err != nil {
			names = append(names, rel)
		}
	}
	clear(v.made)
	return names
}
