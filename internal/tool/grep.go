package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"contenox/internal/change"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

const (
	// matchWidth is how much of a matching line is shown.
	matchWidth = 300
	// longestSearched bounds a line, and with it the memory of one searcher.
	longestSearched = 32 << 20
)

type grepArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
	Context *int   `json:"context,omitempty"`
}

var grepTool = Define(toolset.Grep,
	"Search unignored files by RE2 regex; (?i) ignores case.", prepareGrep)

func prepareGrep(_ context.Context, env *Env, args grepArgs) (*Prepared, error) {
	rel, err := readable(env, meant(env, args.Path))
	if err != nil {
		return nil, err
	}
	pattern, err := compileLinePattern(args.Pattern)
	if err != nil {
		return nil, err
	}
	wanted, err := globUnder(env, rel, args.Glob)
	if err != nil {
		return nil, err
	}
	call := fileCall(toolset.Grep, rel)
	call.Args["pattern"] = args.Pattern
	if args.Glob != "" {
		call.Args["glob"] = args.Glob
	}
	run := func(ctx context.Context) (Result, error) {
		tree, err := walkTree(ctx, env, rel)
		if err != nil {
			return Result{}, err
		}
		files := slices.DeleteFunc(tree.files, func(f treeFile) bool { return !wanted(f.rel) })
		results := searchFiles(ctx, env, pattern, files)
		addContext(env, files, results, args.Context)
		matches, notes := reportSearch(files, results)
		return Result{Text: cmp.Or(matches, "No matches.\n") + notes + tree.omissions(matches == "")}, ctx.Err()
	}
	return &Prepared{Call: call, Summary: searchSummary(toolset.Grep, args.Pattern, rel), Run: run}, nil
}

// Why a file was not searched.
const (
	skippedWithheld   = "withheld by the envelope, not searched"
	skippedUnreadable = "could not be read to the end"
	skippedNotText    = "not text"
)

type fileMatches struct {
	lines, skipped string
	// numbers has the number of each of the lines.
	numbers []int
}

// filesAtOnce is how many files a searcher takes at a time, so that most share a folder.
const filesAtOnce = 32

// searchFiles takes the files in order and stops once maxFound is passed, so
// every file before that point is searched however the work was shared.
func searchFiles(ctx context.Context, env *Env, pattern *linePattern, files []treeFile) []fileMatches {
	results := make([]fileMatches, len(files))
	var next, found atomic.Int64
	var group sync.WaitGroup
	share := min(filesAtOnce, len(files)/(4*readers())+1)
	for range min(readers(), len(files)) {
		group.Go(func() {
			s := searcher{env, pattern.matcher(), descent{workspace: env.Workspace}, bufio.NewReaderSize(nil, blockSize)}
			defer s.files.close()
			for found.Load() <= maxFound && ctx.Err() == nil {
				end := int(next.Add(int64(share)))
				if end-share >= len(files) {
					return
				}
				// What others find meanwhile may lie behind these files.
				for i, size := end-share, 0; i < min(end, len(files)) && size <= maxFound; i++ {
					results[i] = s.search(ctx, files[i])
					size += len(results[i].lines)
					found.Add(int64(len(results[i].lines)))
				}
			}
		})
	}
	group.Wait()
	return results
}

func reportSearch(files []treeFile, results []fileMatches) (matches, notes string) {
	var out strings.Builder
	skipped := map[string][]string{}
	for i, result := range results {
		if result.skipped != "" {
			skipped[result.skipped] = append(skipped[result.skipped], change.Quote(files[i].rel))
		}
		if out.WriteString(result.lines); out.Len() > maxFound {
			notes = fmt.Sprintf("[too many matches: stopped in %s with %s to go; narrow the pattern, path or glob]\n",
				change.Quote(files[i].rel), text.Count(len(files)-i-1, "file"))
			break
		}
	}
	notes += omitted(skippedWithheld, skipped[skippedWithheld]) + omitted(skippedUnreadable, skipped[skippedUnreadable])
	if n := len(skipped[skippedNotText]); n > 0 {
		notes += fmt.Sprintf("[%s not searched: binary, or a symlink]\n", text.Count(n, "file"))
	}
	return out.String(), notes
}

// A searcher holds what one goroutine reuses from file to file.
type searcher struct {
	env     *Env
	pattern *lineMatcher
	files   descent
	reader  *bufio.Reader
}

func (s *searcher) search(ctx context.Context, f treeFile) fileMatches {
	file, err := s.files.regularFile(f)
	// What cannot be opened has no size to go by.
	doubtful := err != nil || s.env.Inventory.MayWithhold(f.rel, file.Size())
	switch {
	case doubtful && s.env.Envelope.Withholds(toolset.Files, toolset.Grep, f.rel):
		return fileMatches{skipped: skippedWithheld}
	case !f.regular:
		return fileMatches{skipped: skippedNotText}
	case err != nil:
		return fileMatches{skipped: skippedUnreadable}
	}
	if !startText(s.reader, file) {
		return fileMatches{skipped: skippedNotText}
	}
	var out []byte
	var numbers []int
	n := 1
	for block, err := range blocksOf(s.reader, longestSearched) {
		if err != nil || ctx.Err() != nil {
			return fileMatches{lines: string(out), skipped: skippedUnreadable}
		}
		counted := 0
		for offset, line := range s.pattern.matching(block) {
			n += bytes.Count(block[counted:offset], []byte("\n"))
			counted = offset
			out = fmt.Appendf(out, "%s:%d:%s\n", change.Quote(f.rel), n, s.excerpt(line))
			if numbers = append(numbers, n); len(out) > maxFound {
				return fileMatches{lines: string(out), numbers: numbers}
			}
		}
		n += bytes.Count(block[counted:], []byte("\n"))
	}
	return fileMatches{lines: string(out), numbers: numbers}
}

// excerpt is the line or, of a long one, the part around its first match.
func (s *searcher) excerpt(line []byte) string {
	if len(line) <= matchWidth {
		return strings.ToValidUTF8(string(line), "\uFFFD")
	}
	from := max(s.pattern.FindIndex(line)[0]-matchWidth/3, 0)
	part := strings.ToValidUTF8(string(line[from:min(from+matchWidth, len(line))]), "")
	return fmt.Sprintf("%s[… from byte %d of a line of %d]", part, from, len(line))
}
