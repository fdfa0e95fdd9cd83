package eval

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"contenox/internal/testfile"
)

// sourceExtensions are those of the languages whose operators and comments mutate.go knows.
var sourceExtensions = strings.Fields(`.go .py .js .mjs .cjs .jsx .ts .mts .cts .tsx .rs .c .h .cc .cpp .hpp
	.java .kt .scala .cs .swift .dart .php .rb`)

var (
	// asidePath matches code that is not the product: tools' settings, examples, and what others wrote.
	asidePath = pattern(`(^|/)(\.[^/]+|vendor|node_modules|third_party|dist|build|target|docs?|examples?|bench(marks?|es)?|scripts)/` +
		`|(^|/)(\.[^/]*|setup\.py|conftest\.py|noxfile\.py|sitecustomize\.py|build\.rs)$|\.(config|min|d|pb)\.[a-z]+$|["\\\x00-\x20]`)
)

// pattern compiles an expression when it is first used, which keeps that out of every command's start-up.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// isSource reports whether a file is code that the tests are about.
func isSource(name string) bool {
	return slices.Contains(sourceExtensions, path.Ext(name)) && !testfile.IsTest(name) && !asidePath().MatchString(name)
}

// splitTests cuts a source file where its own tests begin.
func splitTests(name, content string) (code, tests string) {
	at := testfile.InlineStart(name, content)
	return content[:at], content[at:]
}

// The strings and comments of each family of languages. An apostrophe in Rust may also start a lifetime.
var (
	hashProse  = pattern(`(?s)""".*?"""|'''.*?'''|#[^\n]*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'`)
	slashProse = pattern(`(?s)/\*.*?\*/|//[^\n]*|` + "`[^`]*`" + `|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'`)
	rustProse  = pattern(`(?s)/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\\n])'`)
)

// codeOnly blanks out a file's strings and comments. Every other byte keeps its place.
func codeOnly(name, content string) string {
	prose := slashProse
	switch path.Ext(name) {
	case ".py", ".rb":
		prose = hashProse
	case ".rs":
		prose = rustProse
	}
	return prose().ReplaceAllStringFunc(content, func(match string) string {
		blank := []byte(match)
		for i, b := range blank {
			if b != '\n' {
				blank[i] = ' '
			}
		}
		return string(blank)
	})
}

// sameCode reports whether two versions of a file differ only in strings, comments and spacing.
func sameCode(name, a, b string) bool {
	return slices.Equal(strings.Fields(codeOnly(name, a)), strings.Fields(codeOnly(name, b)))
}
