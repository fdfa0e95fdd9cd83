package testfile

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// rustTests matches an item at the left margin that only tests have, with its attributes: a module with a body, or a test.
var rustTests = sync.OnceValue(func() *regexp.Regexp {
	const attributes = `(?:#\[.*\]\s*)*`
	const module = `#\[cfg\((?:all\()?test\b.*\]\s*` + attributes + `(?:pub(?:\(\w+\))? )?mod \w+\s*\{`
	const test = `#\[(?:\w+::)*test\b.*\]\s*` + attributes + `(?:async )?fn .*\{`
	return regexp.MustCompile(`(?m)^` + attributes + `(?:` + module + `|` + test + `)(?:.*\}\r?$|(?s:.*?)(?:^\}|\z))\r?\n?`)
})

// MayHaveInline reports whether a file is in a language that keeps tests beside the code.
func MayHaveInline(name string) bool { return path.Ext(name) == ".rs" }

// InlineStart gives the offset of the first such test, or else the length.
func InlineStart(name, content string) int {
	if MayHaveInline(name) {
		if at := rustTests().FindStringIndex(content); at != nil {
			return at[0]
		}
	}
	return len(content)
}

// Inline parts a file's code from such tests.
func Inline(name, content string) (code, tests string) {
	if !MayHaveInline(name) {
		return content, ""
	}
	return rustTests().ReplaceAllString(content, ""), strings.Join(rustTests().FindAllString(content, -1), "")
}
