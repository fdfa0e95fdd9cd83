package git

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"contenox/internal/change"
)

func parsePatch(out *bufio.Reader, each func(*FileDiff)) error {
	var file *FileDiff
	var patch, line []byte
	var length int
	var err error
	inHunk := false
	finish := func() {
		if file != nil {
			file.Patch = string(patch)
			each(file)
		}
	}
	// Git prints a change of type, or a conflict, as two entries of one name.
	begin := func(name string, status byte) {
		if inHunk = false; file == nil || file.Path != name || name == "" {
			finish()
			file, patch = &FileDiff{Path: name, Status: status}, patch[:0]
		}
	}
	for {
		if line, length, err = readCapped(out, line); errors.Is(err, io.EOF) {
			finish()
			return nil
		} else if err != nil {
			return err
		}
		if names, ok := bytes.CutPrefix(line, []byte("diff --git ")); ok {
			begin(soleName(string(names)), 'M')
		} else if name, ok := bytes.CutPrefix(line, []byte("* Unmerged path ")); ok {
			begin(string(name), 'U')
		}
		switch {
		case file == nil:
			continue
		case bytes.HasPrefix(line, []byte("@@")):
			inHunk = true
		case !inHunk:
			if !file.header(string(line)) {
				continue
			}
		case bytes.HasPrefix(line, []byte("+")):
			file.Added++
		case bytes.HasPrefix(line, []byte("-")):
			file.Removed++
		}
		if length > MaxLine {
			line = Shorten(line, length)
			file.LongLines++
		}
		if file.Partial = file.Partial || len(patch)+len(line) >= MaxPatch; !file.Partial {
			patch = append(append(patch, line...), '\n')
		}
	}
}

// header takes in a line that comes before the hunks, and reports whether it
// is worth showing.
func (f *FileDiff) header(line string) bool {
	if name, ok := strings.CutPrefix(line, "rename from "); ok {
		f.Status, f.OldPath = 'R', change.Unquote(name)
	} else if name, ok := strings.CutPrefix(line, "rename to "); ok {
		f.Path = change.Unquote(name)
	} else if rest, ok := strings.CutPrefix(line, "index "); ok {
		ids, _, _ := strings.Cut(rest, " ")
		f.Blobs = append(f.Blobs, strings.Split(ids, "..")...)
	}
	switch {
	case strings.HasPrefix(line, "Binary files "):
		f.Binary = true
	case strings.HasPrefix(line, "deleted file ") && f.Status == 'M':
		f.Status = 'D'
	case strings.HasPrefix(line, "new file ") && f.Status == 'M':
		f.Status = 'A'
	case strings.HasPrefix(line, "new file ") && f.Status == 'D':
		f.Status = 'M'
	}
	return !strings.HasPrefix(line, "index ")
}

// soleName reads "a/NAME b/NAME". It gives "" for a rename, whose names cannot
// be told apart here and follow on lines of their own.
func soleName(names string) string {
	half := len(names) / 2
	if half == 0 {
		return ""
	}
	name, ok := strings.CutPrefix(change.Unquote(names[:half]), "a/")
	if !ok || change.Unquote(names[half+1:]) != "b/"+name {
		return ""
	}
	return name
}
