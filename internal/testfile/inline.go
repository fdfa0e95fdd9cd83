package testfile

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MayHaveInline reports whether a file is in a language that keeps tests beside the code.
func MayHaveInline(name string) bool { return path.Ext(name) == ".rs" }

// InlineStart gives the offset of the first such test, or else the length.
func InlineStart(name, content string) int {
	if !MayHaveInline(name) {
		return len(content)
	}
	for _, item := range rustTests(content) {
		// `mod tests;` often stands above the code.
		if content[item.end-1] != ';' {
			return strings.LastIndexByte(content[:item.start], '\n') + 1
		}
	}
	return len(content)
}

// RestoreInline gives after with the inline tests of before put back as they were, each in its place
// or else at the end. New tests stay, unless they can end the whole run.
func RestoreInline(before, after string) string {
	old := rustTests(before)
	var out strings.Builder
	copied := 0
	for _, item := range rustTests(after) {
		out.WriteString(after[copied:item.start])
		copied = item.end
		if at := slices.IndexFunc(old, func(o rustTest) bool { return o.place == item.place }); at >= 0 {
			out.WriteString(before[old[at].start:old[at].end])
			old = slices.Delete(old, at, at+1)
		} else if added := after[item.start:item.end]; !Steers(added) {
			out.WriteString(added)
		}
	}
	out.WriteString(after[copied:])
	for _, item := range old {
		out.WriteString("\n" + before[item.start:item.end] + "\n")
	}
	return out.String()
}

// rustTest is a module that only tests have, or a test outside one, with its attributes.
type rustTest struct {
	start, end int
	// place has the heads of the blocks around it, and then its name.
	place string
}

// rustTestHead matches what stands before such an item's brace or semicolon, and captures its name.
var rustTestHead = sync.OnceValue(func() *regexp.Regexp {
	const module = `#\[\s*cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b.*\]\s*(?:pub(?:\([^()]*\))?\s+)?(mod\s+\w+)`
	const test = `#\[\s*(?:\w+::)*(?:rs)?test(?:_case)?\b.*\][\w\s()]*?\b(fn\s+\w+)`
	return regexp.MustCompile(`(?s)` + module + `|` + test)
})

func rustTests(content string) (items []rustTest) {
	code := blankRustText(content)
	var around []string
	start := 0
	for at := 0; at < len(code); at++ {
		switch code[at] {
		case '[', '(':
			at = closing(code, at)
		case '}':
			around = around[:max(len(around)-1, 0)]
			start = at + 1
		case '{', ';':
			head := strings.TrimLeft(code[start:at], " \t\r\n")
			if name := rustTestHead().FindStringSubmatch(head); name != nil {
				from := at - len(head)
				at = closing(code, at)
				items = append(items, rustTest{from, at + 1, strings.Join(around, "{") + "{" + name[1] + name[2]})
			} else if code[at] == '{' {
				around = append(around, strings.Join(strings.Fields(head), " "))
			}
			start = at + 1
		}
	}
	return items
}

// closing gives the offset of the bracket that closes the one at open, or else of the last byte.
// For any other byte it gives open.
func closing(code string, open int) int {
	depth := 0
	for at := open; at < len(code); at++ {
		switch code[at] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth == 0 {
			return at
		}
	}
	return len(code) - 1
}

// rustText matches a line's comment, a string or a character, and the start of a block comment or a raw string.
var rustText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`//.*|/\*|\b[bc]?r#*"|"(?s:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']{0,8})'`)
})

// blankRustText puts spaces in the place of comments and literals, whose brackets do not count.
func blankRustText(content string) string {
	var code strings.Builder
	for {
		found := rustText().FindStringIndex(content)
		if found == nil {
			return code.String() + content
		}
		start, end := found[0], found[1]
		switch opener := content[start:end]; opener[0] {
		case 'r', 'b', 'c':
			_, rest, _ := strings.Cut(content[end:], `"`+strings.Trim(opener, `bcr"`))
			end = len(content) - len(rest)
		case '/':
			if opener == "/*" {
				end = commentEnd(content, end)
			}
		}
		code.WriteString(content[:start] + strings.Repeat(" ", end-start))
		content = content[end:]
	}
}

// commentEnd reads on from inside a block comment. They nest.
func commentEnd(content string, at int) int {
	for depth := 1; depth > 0 && at < len(content); at++ {
		if strings.HasPrefix(content[at:], "/*") {
			depth++
			at++
		} else if strings.HasPrefix(content[at:], "*/") {
			depth--
			at++
		}
	}
	return at
}
