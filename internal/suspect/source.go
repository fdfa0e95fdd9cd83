package suspect

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"contenox/internal/text"
)

// definition is a function, a method or a constant. Its lines count from 1.
type definition struct {
	name, file string
	// class is the name of the one that it lies in, if any.
	class       string
	first, last int
	text        string
	score       float64
}

var definitionPattern = sync.OnceValue(func() *regexp.Regexp {
	const modifiers = `(?:(?:export|default|async|pub(?:\([a-z]+\))?|public|private|protected|static|final|unsafe|get|set)\s+)*`
	return regexp.MustCompile(`^\s*` + modifiers + `(?:` +
		`(?:func|def|fn|fun|function\*?)\s+(?:\([^)]*\)\s*)?(\w+)|` + // by keyword
		`(?:const|let|var)\s+(\w+)\s*(?::[^=]+)?=.*(?:=>|function)|` + // a function in a variable
		`(?:[\w<>\[\],*&]+\s+)*\*?(\w+)\s*\([^;]*\)[^;=]*\{\s*$)`) // a method, or a function in C and its kin
})

var classPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:export |default |public |abstract )*class (\w+)`)
})

// isImplicit reports whether a method runs without being named, as a constructor or an operator does.
func (d *definition) isImplicit() bool {
	return d.class != "" && (strings.HasSuffix(d.name, "__") || d.name == "constructor" || d.name == "initialize")
}

var statementWords = strings.Fields("if for while switch catch return else func function select with")

// definitionsIn finds where each definition ends by indentation, which holds for formatted code in any language.
func definitionsIn(file string, lines []string) []*definition {
	var found []*definition
	class := ""
	for i, line := range lines {
		if match := classPattern().FindStringSubmatch(line); match != nil {
			class = match[1]
			continue
		}
		name := definedBy(line)
		if name == "" {
			continue
		}
		first, last := i, blockEnd(lines, i)
		for first > 0 && i-first < 4 && isPreamble(lines[first-1]) {
			first--
		}
		if indentOf(line) == 0 {
			class = ""
		}
		text := strings.Join(lines[first:last+1], "\n")
		found = append(found, &definition{name: name, file: file, class: class, first: first + 1, last: last + 1, text: text})
	}
	return found
}

func definedBy(line string) string {
	if len(line) > 300 || !strings.ContainsAny(line, "(=") {
		return ""
	}
	match := definitionPattern().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	name, first := match[1]+match[2]+match[3], strings.Fields(line)[0]
	for _, word := range statementWords {
		if match[3] != "" && (name == word || first == word) {
			return ""
		}
	}
	return name
}

func isPreamble(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "@") || strings.HasPrefix(line, "#")
}

// longestBlock bounds the search for a block's end, so that a file is read in linear time.
const longestBlock = 400

func blockEnd(lines []string, start int) int {
	depth, last := indentOf(lines[start]), start
	for i := start + 1; i < min(len(lines), start+longestBlock); i++ {
		line := strings.TrimSpace(lines[i])
		closes := strings.IndexAny(line, ")]}") == 0 || line == "end"
		switch {
		case line == "":
		case indentOf(lines[i]) > depth, line == "{":
			last = i
		case closes && strings.ContainsAny(line[len(line)-1:], ":{"): // the end of a long signature
			last = i
		case closes && indentOf(lines[i]) == depth:
			return i
		default:
			return last
		}
	}
	return last
}

func indentOf(line string) int { return len(text.Indentation(line)) }

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z_]\w+`) })

// namesIn returns the distinct identifiers of some code.
func namesIn(code string) map[string]bool {
	names := map[string]bool{}
	for _, name := range wordPattern().FindAllString(code, -1) {
		names[name] = true
	}
	return names
}

// squash makes test_parse_date, TestParseDate and parseDate comparable.
func squash(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var (
	hashRemarks = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s:""".*?"""|'''.*?''')|(?m:(^|[ \t])#.*)`)
	})
	slashRemarks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s:/\*.*?\*/)|(?m:(^|[ \t])//.*)`) })
)

// codeOf blanks the comments and docstrings in some source of a file, and keeps its number of lines.
func codeOf(file, source string) string {
	remarks := slashRemarks
	if slices.Contains([]string{".py", ".rb", ".sh", ".pl", ".ex"}, path.Ext(file)) {
		remarks = hashRemarks
	}
	return remarks().ReplaceAllStringFunc(source, func(remark string) string {
		return strings.Repeat("\n", strings.Count(remark, "\n"))
	})
}

var namePart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z][a-z]{2,}`) })

// wordsOfName gives inc and major for IncMajor, and for inc_major.
func wordsOfName(name string) []string {
	words := namePart().FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}
