package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"contenox/internal/change"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

const (
	// longLine is where a line is cut, in a file too big to be given whole.
	longLine = 2000
	// loneLine is the most that is given of a line that was asked for by itself.
	loneLine = 16 << 20
	// noteRoom is the part of the budget that is kept for saying what was left out.
	noteRoom = 200
)

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
}

var readFileTool = Define(toolset.ReadFile,
	"Read a file (numbered lines) or an image, or list a folder.", prepareRead)

func prepareRead(_ context.Context, env *Env, args readArgs) (*Prepared, error) {
	name := meant(env, args.Path)
	rel, err := readable(env, name)
	if err != nil {
		return nil, err
	}
	first, last := max(args.StartLine, 1), max(args.EndLine, 0) // models say "to the end" as 0 or -1
	if args.StartLine < 0 || last != 0 && last < first {
		return nil, &BadArguments{"start_line counts from 1, and end_line cannot come before it"}
	}
	run := func(ctx context.Context) (Result, error) {
		file, info, err := env.Workspace.OpenFile(rel)
		if err != nil {
			return Result{}, explainOpen(ctx, env, rel, err)
		}
		defer func() { _ = file.Close() }()
		if info.IsDir() {
			return listFolder(env, rel, file)
		}
		if isImage(file) {
			return readImage(rel, file)
		}
		page := filePage{rel: rel, size: info.Size(), first: first, last: last, room: max(env.Budget-noteRoom, noteRoom)}
		result, err := page.read(ctx, file)
		if name != args.Path {
			result.Text = fmt.Sprintf("[%s is not in the workspace; this is its %s]\n%s", args.Path, rel, result.Text)
		}
		return result, err
	}
	return &Prepared{Call: fileCall(toolset.ReadFile, rel), Summary: "read_file " + rel, Run: run}, nil
}

func listFolder(env *Env, rel string, folder *os.File) (Result, error) {
	entries, err := folder.ReadDir(-1)
	if err != nil {
		return Result{}, err
	}
	var names []string
	for _, entry := range entries {
		name := change.Quote(entry.Name())
		if entry.IsDir() {
			name += "/"
		}
		if !offLimits(env, path.Join(rel, entry.Name())) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return Result{Text: cmp.Or(strings.Join(names, "\n"), "[the folder is empty]")}, nil
}

// filePage is the lines first to last of a file, as far as they fit in room
// bytes. A last of 0 is the file's end.
type filePage struct {
	rel         string
	size        int64
	first, last int
	room        int
}

func (p filePage) read(ctx context.Context, file *os.File) (Result, error) {
	lines := bufio.NewReaderSize(nil, int(min(p.size+1, 64<<10)))
	if !startText(lines, file) {
		return Result{}, fmt.Errorf("%s is a binary file of %d bytes, and only text and PNG, JPEG, GIF and WebP images can be read", p.rel, p.size)
	}
	read, err := newRead(p.rel, file, p.size)
	if err != nil {
		return Result{}, err
	}
	seen := &mission.Seen{Read: read}
	widest := p.room
	if p.first == p.last {
		widest = loneLine
	} else if p.size > int64(p.room) {
		widest = min(longLine, p.room/2)
	}
	var (
		out   = make([]byte, 0, min(p.size+p.size/4+16, int64(p.room)))
		line  []byte
		whole = p.first == 1
		n     int
	)
	for n = 1; ctx.Err() == nil; n++ {
		var length int
		var err error
		if line, length, err = nextLine(lines, line[:0], widest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Result{}, err
		}
		if n < p.first {
			continue
		}
		if p.last != 0 && n > p.last {
			return Result{Text: string(out), Seen: seen}, nil
		}
		before := len(out)
		out = append(strconv.AppendInt(out, int64(n), 10), '\t')
		if utf8.Valid(line) {
			out = append(out, line...)
		} else {
			out = append(out, bytes.ToValidUTF8(line, []byte("\uFFFD"))...)
		}
		if length > len(line) {
			whole = false
			out = fmt.Appendf(out, "[… cut from %d bytes; read this line alone for more]", length)
		}
		if out = append(out, '\n'); len(out) > p.room && n > p.first {
			out = fmt.Appendf(out[:before], "[lines %d-%d of a file of %d bytes; go on with start_line=%d]", p.first, n-1, p.size, n)
			return Result{Text: string(out), Seen: seen}, nil
		}
		if length == len(line) {
			read.Add(n)
		}
	}
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case n == 1:
		out = append(out, "[the file is empty]"...)
	case n <= p.first:
		return Result{}, fmt.Errorf("%s has only %s", p.rel, text.Count(n-1, "line"))
	}
	read.Total = n - 1
	if whole && len(out) <= p.room+noteRoom {
		seen.Whole = []string{p.rel}
	}
	return Result{Text: string(out), Seen: seen}, nil
}

// textFile is an open file.
type textFile interface {
	io.Reader
	io.ReaderAt
}

// startText points lines at the text in file, past any byte order mark and as
// UTF-8. It reports false for a binary file.
func startText(lines *bufio.Reader, file textFile) bool {
	lines.Reset(file)
	head, _ := lines.Peek(min(git.SniffBytes, lines.Size())) // a real error comes again at the next read
	if formOf(head).bom != "" {
		lines.Reset(transform.NewReader(io.NewSectionReader(file, 0, 1<<62), unicode.BOMOverride(transform.Nop)))
		head, _ = lines.Peek(min(git.SniffBytes, lines.Size()))
	}
	return !git.IsBinary(head)
}

// nextLine appends at most widest bytes of the next line to line, without its
// ending, and gives the length of all of it.
func nextLine(lines *bufio.Reader, line []byte, widest int) (_ []byte, length int, err error) {
	for more := true; more; {
		var part []byte
		if part, more, err = lines.ReadLine(); errors.Is(err, io.EOF) && length > 0 {
			break
		} else if err != nil {
			return nil, 0, err
		}
		line = append(line, part[:min(len(part), widest-len(line))]...)
		length += len(part)
	}
	return line, length, nil
}
