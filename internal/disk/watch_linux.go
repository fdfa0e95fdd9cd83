package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// NewWatcher gives nil where inotify cannot be had.
func NewWatcher() *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	data, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // Without it there is no room.
	limit, _ := strconv.Atoi(string(bytes.TrimSpace(data)))
	return &Watcher{fd: fd, room: limit / 4, folders: map[int]string{}, still: map[string]bool{}, seen: map[string]bool{}}
}

const entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE

func (w *Watcher) add(dir string) (id int, ok bool) {
	// On a network's or a virtual machine's shared file system, others' writes raise no event.
	const zfs = 0x2fc12fc1
	local := []int64{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs}
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || !slices.Contains(local, system.Type) {
		return 0, false
	}
	// A write through a mapping shows only as IN_CLOSE_WRITE.
	id, err := unix.InotifyAddWatch(w.fd, dir, entryEvents|unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_CLOSE_WRITE|unix.IN_MOVE_SELF|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	return id, err == nil
}

// events gives what has happened so far. Too much at once counts as an overflow.
func (w *Watcher) events() (events []event) {
	buffer := make([]byte, 32<<10)
	for len(events) < 1<<20 {
		n, err := unix.Read(w.fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return events
		} else if err != nil {
			break
		}
		for rest := buffer[:n]; len(rest) > 0; {
			word := func(i int) uint32 { return binary.NativeEndian.Uint32(rest[4*i:]) }
			mask, end := word(1), unix.SizeofInotifyEvent+int(word(3))
			e := event{watch: int(word(0)), ended: mask&unix.IN_IGNORED != 0, overflow: mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT|unix.IN_MOVE_SELF) != 0}
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			if mask&unix.IN_ISDIR != 0 && mask&entryEvents != 0 {
				e.replaced = string(name)
			} else if mask&(unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE) != 0 {
				e.written = string(name)
			}
			events, rest = append(events, e), rest[end:]
		}
	}
	return append(events, event{overflow: true})
}

// release closes the watcher without the wait of some 15 ms that the last close has, and that
// would hold up the program's exit. The last reference is left in a socket that holds only
// itself, and the kernel collects such sockets in the background.
func (w *Watcher) release() {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(w.fd)
		return
	}
	_ = unix.Sendmsg(pair[0], nil, unix.UnixRights(w.fd, pair[1]), nil, 0) // If it fails, the close waits.
	for _, fd := range []int{w.fd, pair[1], pair[0]} {
		_ = unix.Close(fd)
	}
}
