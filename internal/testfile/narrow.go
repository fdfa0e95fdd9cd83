package testfile

import (
	"regexp"
	"strings"
)

// framework says how a test command reports a failed test, and how it runs that one alone.
// The patterns admit only names that need no quoting, since the output is the repository's text.
type framework struct {
	command string
	failed  *regexp.Regexp
	only    func(name string) string
}

var frameworks = []framework{
	{GoTest, regexp.MustCompile(`(?m)^--- FAIL: (\w+) `), func(name string) string { return " -run '^" + name + "$'" }},
	{" -m pytest", regexp.MustCompile(`(?m)^FAILED (\w[\w./-]*::[\w:]+)`), func(name string) string { return " " + name }},
	{"cargo test", regexp.MustCompile(`(?m)^test (\w[\w:]*) \.\.\. FAILED`), func(name string) string { return " -- --exact " + name }},
}

// Exhaustive returns a command from Command that goes on after a test has failed, or a file of tests
// has failed to load, as one does that needs a package which is not installed.
func Exhaustive(command string) string {
	return strings.Replace(command, Pytest, " -m pytest -q --continue-on-collection-errors", 1)
}

// NewFailure narrows a command from Command to the first test that its output after a change
// reports as failed, and its output before does not. It returns "" if it knows of no such test.
func NewFailure(command, before, after string) string {
	for _, f := range frameworks {
		if !strings.Contains(command, f.command) {
			continue
		}
		failedBefore := map[string]bool{}
		for _, match := range f.failed.FindAllStringSubmatch(before, -1) {
			failedBefore[match[1]] = true
		}
		for _, match := range f.failed.FindAllStringSubmatch(after, -1) {
			if !failedBefore[match[1]] {
				return command + f.only(match[1])
			}
		}
	}
	return ""
}
