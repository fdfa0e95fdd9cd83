package tool

import (
	"strconv"
	"strings"

	"contenox/internal/change"
	"contenox/internal/git"
)

// numbered rewrites a patch for a reviewer: each line of the new file has its
// number, and one plain path stands in place of git's headers with their a/ and b/.
func numbered(d *git.FileDiff) string {
	var out strings.Builder
	out.WriteString("File " + change.Quote(d.Path) + "\n")
	next, inHunk := 0, false
	for line := range strings.Lines(d.Patch) {
		switch {
		case strings.HasPrefix(line, "@@"):
			_, place, _ := strings.Cut(line, " +")
			next, _ = strconv.Atoi(place[:max(strings.IndexAny(place, ", "), 0)])
			_, enclosing, _ := strings.Cut(place, "@@")
			out.WriteString("@@" + enclosing)
			inHunk = true
		case strings.HasPrefix(line, "diff --git "):
			inHunk = false
		case !inHunk:
			if !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
				out.WriteString(line)
			}
		case line[0] == '-' || line[0] == '\\':
			out.WriteString("   " + line)
		default:
			out.WriteString(strconv.Itoa(next) + " " + line)
			next++
		}
	}
	return out.String()
}
