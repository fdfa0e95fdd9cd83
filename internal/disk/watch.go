package disk

import (
	"maps"
	"path"
	"path/filepath"
)

// Watcher knows in which folders of a tree nothing has happened since they were
// listed. In any doubt it says that something has, as a nil watcher always does.
type Watcher struct {
	fd int
	// room is how many folders it may watch. The user's editor needs watches too.
	room int
	// folders names each watch's folder, and still says which of them are quiet.
	folders map[int]string
	still   map[string]bool
	// seen holds every folder that it was asked to watch.
	seen map[string]bool
	// onFile, if set, hears from Poll of each file that was made, written or moved in.
	onFile func(rel string)
}

// event says that something happened in a watched folder.
type event struct {
	watch int
	// replaced names a folder in it that was made, moved or removed.
	replaced string
	// written names a file in it that was made, written or moved there.
	written string
	// ended is set when the watch is gone, and overflow when events were lost.
	ended, overflow bool
}

// Watch takes a folder as quiet from now on. Call it before listing the folder.
func (w *Watcher) Watch(root, dir string) {
	if w == nil {
		return
	}
	if w.seen[dir], w.still[dir] = true, false; len(w.folders) >= w.room {
		return
	}
	if id, ok := w.add(filepath.Join(root, dir)); ok {
		if former, known := w.folders[id]; known && former != dir {
			w.still[former] = false
		}
		w.folders[id], w.still[dir] = dir, true
	}
}

// Quiet reports whether nothing had happened in a folder by the last Poll.
func (w *Watcher) Quiet(dir string) bool { return w != nil && w.still[dir] }

// Distrust takes a folder as not quiet.
func (w *Watcher) Distrust(dir string) {
	if w != nil {
		w.still[dir] = false
	}
}

// Forget takes no folder as quiet.
func (w *Watcher) Forget() {
	if w != nil {
		clear(w.still)
	}
}

// Poll takes in what has happened so far, and reports whether anything has.
func (w *Watcher) Poll() (happened bool) {
	w.each(func(dir string, e event) {
		happened = true
		if w.Distrust(dir); e.overflow {
			w.Forget()
		}
		if e.written != "" && w.onFile != nil {
			w.onFile(Child(dir, e.written))
		}
		if tree := path.Join(dir, e.replaced); e.replaced != "" && w.seen[tree] {
			maps.DeleteFunc(w.still, func(dir string, _ bool) bool { return Within(tree, dir) })
		}
	})
	return happened
}

// Skip passes over what has happened so far, which was the caller's own doing.
func (w *Watcher) Skip() { w.each(func(string, event) {}) }

func (w *Watcher) each(visit func(dir string, e event)) {
	if w == nil {
		return
	}
	for _, e := range w.events() {
		if dir, known := w.folders[e.watch]; known || e.overflow {
			visit(dir, e)
		}
		if e.ended {
			delete(w.folders, e.watch)
		}
	}
}

// Close ends the watches.
func (w *Watcher) Close() {
	if w != nil {
		w.release()
	}
}
