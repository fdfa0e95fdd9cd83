package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Walker walks a tree again and again. After the first time it lists only the
// folders that have gained or lost an entry.
type Walker struct {
	Root string
	// OnFile, if set, hears during a walk of each file that was made or written in a watched folder, even if it has gone.
	OnFile func(rel string)
	// listed has each folder's time of last change, as it was before it was listed.
	listed map[string]time.Time
	// entries has each folder's latest listing.
	entries map[string][]fs.DirEntry
	// watcher spares the folders from being looked at. It is nil until Watch, or until it would pay.
	watcher *Watcher
	// chosen is set once it is settled whether there is a watcher, and allQuiet while that vouches for every folder.
	chosen, allQuiet bool
	// repeats counts the walks after the first.
	repeats int
	// restUntil spaces out the looks at many folders that cannot be watched.
	restUntil time.Time
}

const (
	// manyFolders is the number that can be looked at in under half a millisecond.
	manyFolders = 128
	// fewRepeats is how many looks at a folder cost as much as watching it.
	fewRepeats = 3
	// restFactor keeps the checking of more folders to a twentieth of the time that passes.
	restFactor  = 20
	longestRest = time.Second
	// ClockTick is how long after a change a second one may leave a folder's time as it is.
	ClockTick = 20 * time.Millisecond
)

// Walk calls visit for each entry of each folder that is new or has changed, with
// its path from Root. It enters the folders for which visit returns true. It
// reports whether it listed any. After an error the Walker starts afresh.
func (w *Walker) Walk(ctx context.Context, visit func(rel string, entry fs.DirEntry) (enter bool)) (bool, error) {
	queue := w.changed()
	anyChanged := len(queue) > 0
	for len(queue) > 0 {
		if err := ctx.Err(); err != nil {
			w.listed = nil
			return true, err
		}
		batch := queue[:min(len(queue), manyFolders)]
		queue = queue[len(batch):]
		for folder := range w.list(batch) {
			w.listed[folder.dir], w.entries[folder.dir] = folder.changed, folder.entries
			for _, entry := range folder.entries {
				rel := Child(folder.dir, entry.Name())
				if !visit(rel, entry) || !entry.IsDir() {
					continue
				}
				if _, known := w.listed[rel]; !known {
					w.listed[rel] = time.Time{}
					queue = append(queue, rel)
				}
			}
		}
	}
	return anyChanged, nil
}

// Entries gives a folder's entries as the last walk left them, if it went there.
func (w *Walker) Entries(dir string) ([]fs.DirEntry, bool) {
	entries, known := w.entries[dir]
	return entries, known
}

// Watch has the folders watched from the next walk on, where they can be.
func (w *Walker) Watch() {
	if w.chosen {
		return
	}
	w.watcher, w.chosen, w.allQuiet = NewWatcher(), true, false
	if w.watcher != nil {
		w.watcher.onFile = w.OnFile
	}
}

// Wake has the next walk look at every folder, however recently the last one did.
func (w *Walker) Wake() { w.restUntil = time.Time{} }

// changed names the folders to list, and forgets those that are gone.
func (w *Walker) changed() (folders []string) {
	if w.listed == nil {
		w.listed, w.entries = map[string]time.Time{}, map[string][]fs.DirEntry{}
		return []string{""}
	}
	if w.repeats++; w.repeats > fewRepeats {
		w.Watch()
	}
	began, unwatched := time.Now(), 0
	if happened := w.watcher.Poll(); w.allQuiet && !happened || began.Before(w.restUntil) {
		return nil
	}
	for dir, then := range w.listed {
		if w.watcher.Quiet(dir) {
			continue
		}
		w.watcher.Watch(w.Root, dir)
		info, err := os.Lstat(filepath.Join(w.Root, dir))
		if err != nil || !info.IsDir() {
			delete(w.listed, dir)
			delete(w.entries, dir)
			continue
		}
		if !info.ModTime().Equal(then) {
			folders = append(folders, dir)
		}
		if !w.watcher.Quiet(dir) {
			unwatched++
		}
	}
	w.allQuiet = unwatched == 0
	if unwatched > manyFolders && w.chosen {
		w.restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest))
	}
	return folders
}

// Close ends the watches. Later walks look at every folder.
func (w *Walker) Close() {
	w.watcher.Close()
	w.watcher, w.chosen, w.allQuiet = nil, true, false
}

// A folderList has a folder's entries in no order. One that cannot be read has none.
type folderList struct {
	dir     string
	entries []fs.DirEntry
	// changed is zero if a further change might not show in it.
	changed time.Time
}

// list reads folders, in their order. In a large tree another goroutine does, while this one visits.
func (w *Walker) list(dirs []string) <-chan folderList {
	w.allQuiet = false
	watched, lists := make(chan string, len(dirs)), make(chan folderList, len(dirs))
	read := func() {
		for dir := range watched {
			lists <- w.read(dir)
		}
		close(lists)
	}
	if len(w.listed) >= manyFolders {
		go read()
	} else {
		defer read()
	}
	for _, dir := range dirs {
		w.watcher.Watch(w.Root, dir) // first, so that no change falls between the two
		watched <- dir
	}
	close(watched)
	return lists
}

func (w *Walker) read(dir string) folderList {
	list := folderList{dir: dir}
	// os.OpenFile would take five more calls to learn that a folder cannot be polled.
	name := filepath.Join(w.Root, dir)
	fd, err := Uninterrupted(func() (int, error) {
		return syscall.Open(name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	})
	if err != nil {
		return list
	}
	folder := os.NewFile(uintptr(fd), name)
	defer func() { _ = folder.Close() }()
	if info, err := folder.Stat(); err == nil && isPast(info.ModTime()) {
		list.changed = info.ModTime()
	}
	list.entries, _ = folder.ReadDir(-1)
	return list
}

// isPast reports whether a further change would get another time. Some file systems count in twos of seconds.
func isPast(changed time.Time) bool {
	if changed.Nanosecond()%int(10*time.Millisecond) == 0 {
		return time.Since(changed).Abs() > 2*time.Second
	}
	return time.Since(changed).Abs() > ClockTick
}

// Uninterrupted repeats a system call that a signal has cut short.
func Uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
