package tool

import (
	"bufio"
	"fmt"
	"strings"

	"contenox/internal/change"
	"contenox/internal/git"
)

const (
	// A search with no more than fewMatches gets usualContext lines around each
	// unasked, since the next thing that a model would do is read them.
	fewMatches, usualContext = 5, 3
	mostContext              = 50
)

// addContext puts the lines around the matches among them, marked as grep marks them.
func addContext(env *Env, files []treeFile, results []fileMatches, asked *int) {
	matches := 0
	for _, result := range results {
		matches += len(result.numbers)
	}
	around := 0
	if asked != nil {
		around = min(*asked, mostContext)
	} else if matches <= fewMatches {
		around = usualContext
	}
	for i, size := 0, 0; around > 0 && i < len(results) && size <= maxFound; i++ {
		if len(results[i].numbers) > 0 {
			results[i].lines = withContext(env, files[i].rel, results[i], around)
			size += len(results[i].lines)
		}
	}
}

// withContext returns the matches alone if the file can no longer be read.
func withContext(env *Env, rel string, found fileMatches, around int) string {
	file, _, err := env.Workspace.OpenFile(rel)
	if err != nil {
		return found.lines
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReaderSize(nil, git.SniffBytes)
	startText(lines, file)
	var out strings.Builder
	var line []byte
	matches, ahead := found.lines, found.numbers
	lastMatch, lastShown := -around, 0
	for n := 1; len(ahead) > 0 || n <= lastMatch+around; n++ {
		if line, _, err = nextLine(lines, line[:0], matchWidth); err != nil {
			break
		}
		if n > lastMatch+around && n < ahead[0]-around {
			continue
		}
		if lastShown > 0 && n > lastShown+1 {
			out.WriteString("--\n")
		}
		lastShown = n
		if len(ahead) == 0 || ahead[0] != n {
			fmt.Fprintf(&out, "%s-%d-%s\n", change.Quote(rel), n, strings.ToValidUTF8(string(line), "\uFFFD"))
			continue
		}
		end := strings.IndexByte(matches, '\n') + 1
		out.WriteString(matches[:end])
		matches, ahead, lastMatch = matches[end:], ahead[1:], n
	}
	return out.String() + matches
}
