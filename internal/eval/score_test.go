package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"contenox/internal/git"
)

func want(t *testing.T, given string, got judgement, verdict Verdict, reason string) {
	t.Helper()
	if got.verdict != verdict || !strings.Contains(got.reason, reason) {
		t.Errorf("%q is %s (%s); want %s (%s)", given, got.verdict, got.reason, verdict, reason)
	}
}

func TestAMessageMustBeWellFormedAndAboutTheChange(t *testing.T) {
	c := &Case{
		Message: "Retry failed downloads (#41)",
		Change:  diff("net/fetch.go", "func fetchPage() {\n}\n", "func fetchPage() {\n\tmaxAttempts := 3\n}\n"),
	}
	earlier := []git.Commit{{Short: "abc1234", Subject: "Add fetchPage (#7)"}}
	for message, reason := range map[string]string{
		"Retry downloads that fail":                              "",
		"feat(net): give fetchPage three attempts\n":             "",
		"Limit the attempts\n\nA page is fetched up to 3 times.": "",
		"":                                       "empty",
		"Commit Message: Retry failed downloads": "preface",
		"Here is the message:\n\nRetry failed downloads":          "preface",
		`"Retry failed downloads"`:                                "quotes",
		"# Retry failed downloads":                                "markup",
		"Retry failed downloads\nThey were lost.":                 "blank line",
		"Retry failed downloads\n\n```\nmaxAttempts\n```":         "fence",
		"Retry failed downloads\n\nSigned-off-by: A <a@b.test>":   "sign-off",
		"Retry failed downloads " + strings.Repeat("again ", 20):  "too long",
		"Retry failed downloads (#8)":                             "cites #8",
		"add fetch page":                                          "earlier commit abc1234",
		"Update the code":                                         "vague",
		"Update fetch":                                            "vague",
		"Document the licence of the page's fonts and its icons":  "about something else",
		"Tidy the parser\n\nIt also retries downloads that fail.": "about something else",
	} {
		verdict := Wrong
		if reason == "" {
			verdict = Right
		}
		want(t, message, judgeMessage(c, message, earlier), verdict, reason)
	}
}

func TestAFindingMustPointNearTheDefect(t *testing.T) {
	above := strings.Repeat("x\n", 9)
	c := &Case{Kind: Mutant, Change: diff("a.go", above+"fn good() {}\n", above+"bad\n")}
	for stdout, verdict := range map[string]Verdict{
		`{"findings": [{"file": "a.go", "line": 7}]}`:    Right,
		`{"findings": [{"file": "./a.go", "line": 13}]}`: Right,
		`{"findings": [{"file": "a.go", "line": 6}]}`:    Wrong,
		`{"findings": [{"file": "a.go", "line": 14}]}`:   Wrong,
		`{"findings": [{"file": "b.go", "line": 10}]}`:   Wrong,
		`{"findings": []}`: Wrong,
	} {
		want(t, stdout, judgeReview(c, stdout), verdict, "")
	}
	c.Kind = Harmless
	want(t, "{}", judgeReview(c, "{}"), Wrong, "no list of findings")
}

func TestNotesMustAccountForEveryCommitAndInventNone(t *testing.T) {
	commits := []git.Commit{
		{ID: "aaaaaa1f", Short: "aaaaaa1", Subject: "Add an export", Body: "See 9876abc."},
		{ID: "bbbbbb2f", Short: "bbbbbb2", Subject: "Bump the linter"},
		{ID: "cccccc3f", Short: "cccccc3", Subject: "Merge it", Parents: []string{"a", "b"}},
	}
	const export = "- Exports ([aaaaaa1](https://forge.test/commit/aaaaaa1f))\n"
	for _, c := range []struct {
		notes, report string
		verdict       Verdict
		reason        string
	}{
		{"## New\n\n" + export + "* A newer linter\n  (bbbbbb2)\n", "", Right, "2 of 3"},
		{export, "Left out: bbbbbb2 (a version bump)", Right, "1 of 3"},
		{"- An export, defaced no more since 9876abc (aaaaaa1, bbbbbb2)\n", "", Right, ""},
		{export, "bbbbbb2", Wrong, "lost 1 commit: bbbbbb2"},
		{export + "\nAlso bbbbbb2.\n", "", Wrong, "lost 1 commit"},
		{"# Notes\n", "Left out: aaaaaa1, bbbbbb2", Wrong, "no entry"},
		{export + "- A newer linter (bbbbbb2, 1234abc)\n", "", Wrong, "1234abc, which is no commit"},
		{export + "- Dark mode\n", "Left out: bbbbbb2", Wrong, "names no commit"},
		{"- Dark mode (aaaaaa1)\n- Sound (bbbbbb2)\n", "", Wrong, "share no word"},
	} {
		want(t, c.notes, judgeNotes(commits, c.notes, c.report), c.verdict, c.reason)
	}
}

func TestOnlyAnAttemptsCodeIsCarriedOver(t *testing.T) {
	dir := t.TempDir()
	const tests = "#[cfg(test)]\nmod tests { strict }\n"
	if err := os.WriteFile(filepath.Join(dir, "lib.rs"), []byte("fn bad() {}\n"+tests), 0o644); err != nil {
		t.Fatal(err)
	}
	attempt := fstest.MapFS{"lib.rs": {Data: []byte("fn good() {}\n#[cfg(test)]\nmod tests { lax }\n")}}
	for _, name := range []string{"a_test.go", "conftest.py", "tests/help.py", "a.spec.ts", "jest.config.js", "pytest.ini", "package.json"} {
		attempt[name] = &fstest.MapFile{Data: []byte("skip\n")}
	}
	patch, err := copySources(dir, attempt)
	if wanted := diff("lib.rs", "fn bad() {}\n"+tests, "fn good() {}\n"+tests); err != nil || patch != wanted {
		t.Fatalf("got %v and:\n%s", err, patch)
	}
}

func TestAReviewerIsEnoughOnlyIfItTellsDefectsFromHarmlessChanges(t *testing.T) {
	for verdicts, enough := range map[[2]Verdict]bool{
		{Right, Right}: true, {Right, Wrong}: false, {Wrong, Right}: false, {Right, Failed}: false,
	} {
		rows := Tally([]Result{{Job: Review, Kind: Mutant, Verdict: verdicts[0]}, {Job: Review, Kind: Harmless, Verdict: verdicts[1]}})
		if rows[0].Enough != enough {
			t.Errorf("%v gives %+v", verdicts, rows[0])
		}
	}
}
