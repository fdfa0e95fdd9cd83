package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"contenox/internal/change"
	"contenox/internal/disk"
	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/toolset"
)

// Inventory knows what the names of a workspace's files do not tell: which are
// the same file, which hold a login, and which other tools reach. It is the
// policy.Files of an envelope, and is safe for concurrent use.
type Inventory struct {
	workspace *Workspace
	envelope  *policy.Envelope
	stale     atomic.Bool
	logins    logins
	// hooks asks git where they are, once.
	hooks func() string

	mu     sync.Mutex
	walker disk.Walker
	// revision counts the changes that bear on what is withheld.
	revision int
	// suspects has each name that the envelope may withhold, with its file as it was last seen.
	suspects map[string]identity
	// links has the symlinks that lead or led to each resolved path.
	links map[string][]string
	// elsewhere has the suspects' names for the files that have a hard link, or that have moved.
	elsewhere map[identity][]string
	copies    copies
	// written has the files that the watcher has named since the last refresh,
	// and made the suspects among them since Vanished was last called.
	written, made map[string]bool
	// special holds each .git, socket and pipe, which commands are kept from too.
	special map[string]bool
	// unsorted has the names that findTargets has yet to put among the obeyed files
	// and the definitions, which are the YAML files that those could include.
	unsorted            []string
	obeyed, definitions map[string]bool
	// commands are the further command lines that run at the top, outside the sandbox.
	commands []string
	// targets is nil until it is needed, and again after each refresh.
	targets *policy.Targets
}

// identity stays the same when a file is renamed or linked. The size and the
// time tell it from a later file that got the same inode.
type identity struct {
	device, inode  uint64
	size, modified int64
}

// Inventory has envelope judge this workspace's files by all of their names. It reads
// nothing until it is asked. A Workspace has at most one, which ends with it.
func (w *Workspace) Inventory(envelope *policy.Envelope) *Inventory {
	v := &Inventory{
		workspace: w, envelope: envelope, walker: disk.Walker{Root: w.Root},
		suspects: map[string]identity{}, links: map[string][]string{}, elsewhere: map[identity][]string{},
		special: map[string]bool{}, obeyed: map[string]bool{}, definitions: map[string]bool{},
		copies:  copies{ids: map[version][]string{}, of: map[version]string{}, own: map[string]change.Sum{}},
		written: map[string]bool{}, made: map[string]bool{},
	}
	v.walker.OnFile = v.noteWritten
	v.hooks = sync.OnceValue(func() string {
		dir, _ := git.Open(w.Root).HooksDir(context.Background()) // The floor refuses every write if git cannot tell.
		return dir
	})
	v.stale.Store(true)
	envelope.Consult(v)
	w.inventory = v
	return v
}

func (v *Inventory) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.walker.Close()
}

// Expire says that the workspace may have changed.
func (v *Inventory) Expire() { v.stale.Store(true) }

// Recheck is Expire for when no change may go unseen, even in a large tree that cannot be watched.
func (v *Inventory) Recheck() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.walker.Wake()
	v.Expire()
}

// Entries gives those of a folder, named absolutely, as the last Refresh left them. It lacks installed packages.
func (v *Inventory) Entries(dir string) ([]fs.DirEntry, bool) {
	rel, inside := disk.Relative(v.workspace.Root, dir)
	if rel == "." {
		rel = ""
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	entries, known := v.walker.Entries(rel)
	return entries, known && inside
}

// Withholds reports whether the envelope withholds a file that the last Refresh
// found, or one in an installed package. It is quick enough to ask of every file.
func (v *Inventory) Withholds(rel string) bool {
	return v.MayWithhold(rel, unknownSize) && v.envelope.Withholds(toolset.Files, toolset.ReadFile, rel)
}

const unknownSize = -1

// MayWithhold is false for most of the files that Withholds may be asked of, which
// no tool need then ask the envelope about. The size spares it a look at the file.
func (v *Inventory) MayWithhold(rel string, size int64) bool {
	v.mu.Lock()
	_, suspect := v.suspects[rel]
	mayBeCopy := len(v.copies.originals[size])+len(v.copies.of) > 0 || size == unknownSize && len(v.copies.originals) > 0
	aliased := len(v.links)+len(v.elsewhere) > 0
	v.mu.Unlock()
	return suspect || (aliased || mayBeCopy) && len(v.OtherNames(rel)) > 0 ||
		policy.Installed(rel) && v.envelope.MayWithholdName(rel)
}

// Refresh catches up with the workspace, as the envelope's next question would,
// but stops when ctx ends. The revision differs once other files may be withheld.
func (v *Inventory) Refresh(ctx context.Context) (revision int, err error) {
	v.mu.Lock()
	err = v.refresh(ctx)
	revision = v.revision
	v.mu.Unlock()
	if err == nil {
		v.gatherLogins(revision)
	}
	return revision, err
}

// manySuspects is the number past which it takes too long to look at each before every call.
const manySuspects = 100

// mostUnsorted bounds the names that pile up, as a busy folder is listed again and again.
const mostUnsorted = 1 << 19

func (v *Inventory) refresh(ctx context.Context) error {
	if !v.stale.Swap(false) {
		return nil
	}
	v.targets = nil
	before, known := v.revision, len(v.unsorted)
	_, walkedBefore := v.walker.Entries("")
	listed, err := v.walker.Walk(ctx, v.visit)
	if err != nil {
		v.stale.Store(true)
		return err
	}
	v.followSuspects(listed)
	if v.revision != before {
		v.findOriginals()
	}
	// The first walk's files are compared when they are asked about. A later one must show in the revision.
	if walkedBefore {
		for _, rel := range v.unsorted[known:] {
			v.written[rel] = true
		}
	}
	for rel := range v.written {
		v.originalOf(rel)
	}
	clear(v.written)
	if len(v.unsorted) > mostUnsorted {
		v.sortNames()
	}
	return nil
}

// followSuspects notes each that has changed, moved or got another name. listed says whether any folder has changed.
func (v *Inventory) followSuspects(listed bool) {
	for rel, then := range v.suspects {
		// A link or a rename changes a folder. A write does not, but bears only on a settings file's name.
		if !listed && len(v.suspects) > manySuspects && !policy.MayHoldLogin(rel) {
			continue
		}
		now, names := v.identify(rel)
		if now.inode != then.inode {
			v.notePlace(then, rel)
		}
		if names > 1 {
			v.notePlace(now, rel)
		}
		if now != then {
			v.suspects[rel] = now
			v.revision++
		}
	}
}

// notePlace records that a file which was seen as rel may be found under another name.
func (v *Inventory) notePlace(file identity, rel string) {
	if file.size > 0 && !slices.Contains(v.elsewhere[file], rel) {
		v.elsewhere[file] = append(v.elsewhere[file], rel)
		v.revision++
	}
}

func (v *Inventory) visit(rel string, entry fs.DirEntry) (enter bool) {
	switch {
	case v.workspace.Conceals(rel):
		return false
	case entry.Name() == ".git" || entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0:
		if !v.special[rel] && path.Base(path.Dir(rel)) != disk.DraftsFolder {
			v.special[rel] = true
			v.revision++
		}
		return false
	case entry.IsDir():
		return !policy.Installed(rel + "/")
	case entry.Type()&fs.ModeSymlink != 0:
		v.addLink(rel)
	}
	if _, known := v.suspects[rel]; !known && v.envelope.MayWithholdName(rel) {
		v.suspects[rel] = identity{}
		v.revision++
	}
	v.unsorted = append(v.unsorted, rel)
	return false
}

func (v *Inventory) addLink(rel string) {
	if policy.Installed(rel + "/") {
		return
	}
	target, err := v.workspace.Resolve(rel)
	// A link to a folder above it names that folder's files without end.
	if err == nil && target != "." && !disk.Within(target, rel) && !slices.Contains(v.links[target], rel) {
		v.links[target] = append(v.links[target], rel)
		v.revision++
	}
}

// identify follows a link, and also counts the file's names. One that is absent, or is no plain file, has none.
func (v *Inventory) identify(rel string) (_ identity, names uint64) {
	info, err := os.Stat(filepath.Join(v.workspace.Root, rel))
	if err != nil || !info.Mode().IsRegular() {
		return identity{}, 0
	}
	stat := info.Sys().(*syscall.Stat_t)
	//nolint:unconvert // The types differ from system to system.
	return identity{uint64(stat.Dev), stat.Ino, info.Size(), info.ModTime().UnixNano()}, uint64(stat.Nlink)
}

// OtherNames lists the symlinks that lead to rel, and the suspects' names for the same file or the same secrets.
func (v *Inventory) OtherNames(rel string) (names []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	_ = v.refresh(context.Background()) // Only the context could make it fail.
	if original := v.originalOf(rel); original != "" {
		names = append(names, original)
	}
	for dir := rel; len(v.links) > 0 && dir != "." && dir != "/"; dir = path.Dir(dir) {
		for _, link := range v.links[dir] {
			names = append(names, link+rel[len(dir):])
		}
	}
	if len(v.elsewhere) == 0 {
		return names
	}
	if file, count := v.identify(rel); count > 0 {
		names = append(names, v.elsewhere[file]...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == rel })
}
