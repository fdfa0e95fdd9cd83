package tool

import (
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"contenox/internal/disk"
	"contenox/internal/workspace"
)

// A descent opens many paths that walkTree has vetted, on one goroutine. Like Workspace.OpenFile
// it follows no symlink, but it keeps the folders above the last path open, where that starts
// from the root each time and would spend half of a search on the way.
type descent struct {
	workspace *workspace.Workspace
	// folders leads from the root to the last one asked for.
	folders []*os.File
	file    descriptor
}

// folder returns a folder that stays open until the descent leaves it.
func (d *descent) folder(rel string) (*os.File, error) {
	for last := len(d.folders) - 1; last >= 0; last-- {
		if name := d.folders[last].Name(); name == rel {
			return d.folders[last], nil
		} else if disk.Within(name, rel) {
			break
		}
		_ = d.folders[last].Close()
		d.folders = d.folders[:last]
	}
	if rel == "." {
		root, _, err := d.workspace.OpenFile(rel)
		if err == nil {
			d.folders = append(d.folders, root)
		}
		return root, err
	}
	fd, err := d.open(rel, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	d.folders = append(d.folders, os.NewFile(uintptr(fd), rel))
	return d.folders[len(d.folders)-1], nil
}

func (d *descent) open(rel string, flags int) (int, error) {
	parent, err := d.folder(path.Dir(rel))
	if err != nil {
		return 0, err
	}
	flags |= unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NOCTTY | unix.O_CLOEXEC
	return disk.Uninterrupted(func() (int, error) { return unix.Openat(int(parent.Fd()), path.Base(rel), flags, 0) })
}

// regularFile returns a file that stays open until the next. It never blocks on a FIFO.
func (d *descent) regularFile(f treeFile) (*io.SectionReader, error) {
	d.closeFile()
	if !f.regular {
		return nil, workspace.ErrSpecial
	}
	fd, err := d.open(f.rel, unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	d.file = descriptor(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, workspace.ErrSpecial
	}
	return io.NewSectionReader(d.file, 0, stat.Size), nil
}

func (d *descent) closeFile() {
	if d.file != 0 { // Go keeps 0 open, for stdin.
		_ = unix.Close(int(d.file))
		d.file = 0
	}
}

func (d *descent) close() {
	d.closeFile()
	for _, folder := range d.folders {
		_ = folder.Close()
	}
}

// descriptor is an open file without the poller and the finalizer of an os.File.
type descriptor int

func (d descriptor) ReadAt(p []byte, offset int64) (total int, err error) {
	for total < len(p) {
		n, err := disk.Uninterrupted(func() (int, error) { return unix.Pread(int(d), p[total:], offset+int64(total)) })
		if err != nil {
			return total, err
		}
		if n == 0 {
			return total, io.EOF
		}
		total += n
	}
	return total, nil
}
