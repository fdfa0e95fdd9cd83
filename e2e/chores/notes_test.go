package chores

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "contenox/e2e/rig"
)

// parrot words each change by its title.
func parrot(r Request) Reply {
	notes := map[string]string{}
	for _, change := range regexp.MustCompile(`(?m)^(\d+)\. (?:\[\w+\] )?([^(\n]*[^( \n])`).FindAllStringSubmatch(r.Last(), -1) {
		notes[change[1]] = change[2]
	}
	data, _ := json.Marshal(notes)
	return Say(string(data))
}

// released runs a script in which `c SUBJECT [FILE]` makes a commit.
func released(t *testing.T, script string) *World {
	t.Parallel()
	w := New(t)
	w.Sh(`c() { f=${2:-code.go}; mkdir -p "$(dirname "$f")"; echo "$1" >>"$f"; git add "$f"; git commit -qm "$1"; }; set -e; ` + script)
	w.Model.Answer(parrot)
	return w
}

func writeNotes(w *World, task string, flags ...string) Result {
	return w.Run(append([]string{"run", "release-notes", task, "--policy", "auto_edit"}, flags...)...)
}

func TestEveryCommitIsInAnEntryOrLeftOutForAReason(t *testing.T) {
	w := released(t, `git tag v1.0.0
		git remote add origin https://user:word@github.com/acme/shop.git
		c 'feat: export carts (#7)'
		c 'feat: a mistake' other.go; git revert --no-edit HEAD >/dev/null
		GIT_AUTHOR_NAME='dependabot[bot]' c 'Bump yaml from 1 to 2' go.mod
		c 'Cover the export' code_test.go
		git checkout -qb topic; c 'Start on rounding' round.go; c 'Finish rounding' round.go; git checkout -q main
		git merge -q --no-ff topic -m 'Merge pull request #9 from acme/topic' -m 'Round totals to the cent'
		c 'Release 1.1.0' VERSION; git tag v1.1.0`)

	report := writeNotes(w, "write the notes").Exits(0).Stdout

	notes := w.Read("RELEASE_NOTES.md")
	Has(t, notes, "## Features\n\n- Export carts ([#7](https://github.com/acme/shop/pull/7), [", "- Round totals to the cent ([#9]")
	Equal(t, strings.Count(notes, "\n- "), 2)
	Lacks(t, notes+w.Model.Last().Text(), "mistake", "yaml", "Cover", "word@")
	Has(t, report, "v1.0.0..v1.1.0", "reverted within the range", "upkeep by bots", "version bumps", "tests, CI")
	for id := range strings.FieldsSeq(w.Sh("git log --no-merges --format=%H v1.0.0..")) {
		Equal(t, strings.Contains(notes, id[:7]) != strings.Contains(report, id[:7]), true)
	}
	Equal(t, len(w.Model.Requests()), 1)
	Equal(t, w.Model.Last().ToolNames(), "")
}

func TestAHundredCommitsFitASmallWindow(t *testing.T) {
	w := released(t, "git tag v1.0")
	var stream strings.Builder
	for i := range 100 {
		fmt.Fprintf(&stream, "commit refs/heads/long\ncommitter T <t@example.invalid> %d +0000\ndata <<END\nfix: mend case %d\nEND\n", 2000000000+i, i)
		if i == 0 {
			stream.WriteString("from refs/heads/main\n")
		}
	}
	w.Write("../stream", stream.String())
	w.Sh("git fast-import --quiet <../stream")
	writeNotes(w, "notes for v1.0..long", "--context", "8k").Exits(0)
	Equal(t, strings.Count(w.Read("RELEASE_NOTES.md"), "\n- Mend case "), 100)
	Equal(t, len(w.Model.Requests()), 10)
}

func TestAnAnswerCannotDropOrAddAChange(t *testing.T) {
	w := released(t, "git tag v1.0; c 'fix: keep the BOM'; c 'fix: follow redirects'")
	w.Model.Play(Say(`{"1": "The BOM is kept"}`), Say(`{"1": "The BOM is kept <b>@all</b>", "2": "Redirects are followed", "3": "Invented"}`))
	writeNotes(w, "notes for v1.0..HEAD").Exits(0)
	Has(t, w.Read("RELEASE_NOTES.md"), "The BOM is kept", "Redirects are followed")
	Lacks(t, w.Read("RELEASE_NOTES.md"), "Invented", "<b>", "@all")

	w.Sh("rm RELEASE_NOTES.md")
	w.Model.Play(Say(`{"1": "{", "2": "Follow redirects"}`))
	writeNotes(w, "notes for v1.0..HEAD").Exits(0)
	Has(t, w.Read("RELEASE_NOTES.md"), "- Keep the BOM (", "- Follow redirects (")
}

func TestNotesGoOnTopOfAChangelogWhoseBytesStay(t *testing.T) {
	for name, style := range map[string]struct{ mark, end string }{"plain": {"", "\n"}, "Windows": {"\ufeff", "\r\n"}} {
		t.Run(name, func(t *testing.T) {
			w := released(t, "git tag v1.0.0; c 'fix: keep the BOM'; git tag v1.1.0")
			head := style.mark + strings.ReplaceAll("# Changes\n\nIntro.  \n\n", "\n", style.end)
			rest := strings.ReplaceAll("## 1.0.0\n\n*  First\n\n\n", "\n", style.end)
			w.Write("CHANGELOG.md", head+rest)

			writeNotes(w, "add the notes to CHANGELOG.md").Exits(0)

			added, kept := strings.CutPrefix(w.Read("CHANGELOG.md"), head)
			added, keptToo := strings.CutSuffix(added, rest)
			Equal(t, kept && keptToo, true)
			Has(t, added, "## v1.1.0 - ", "### Bug Fixes"+style.end, "- Keep the BOM")
			writeNotes(w, "add the notes to CHANGELOG.md").Exits(2).Says("already")
		})
	}
}

func TestNotesGoAboveTheLastReleaseHoweverItIsMarked(t *testing.T) {
	w := released(t, "git tag v1.0.0; c 'fix: one'; git tag v1.1.0")
	for head, rest := range map[string]string{
		"---\ntitle: Log\nweight: 1.5\n---\n\n":     "## 1.0.0\n- First\n",
		"---\ntitle: Log\n---\n\n# Changes\n\n":     "1.0.0 (2020)\n  * First\n",
		"# Changelog for foo 1.1.0\n\n":             "## 1.0.0\n- First\n",
		"# Changes\n\n":                             "**1.0.0**\n- First\n",
		"# Changes\n<!--\n## 9.9.9 Sample\n-->\n\n": "## 1.0.0\n- First\n",
	} {
		w.Write("CHANGELOG.md", head+rest)
		writeNotes(w, "add the notes to CHANGELOG.md").Exits(0)
		Has(t, w.Read("CHANGELOG.md"), head+"## v1.1.0 - ", ")\n\n"+rest)
	}
}

func TestNotesThatAreThereAlreadyRaiseNoAsk(t *testing.T) {
	w := released(t, "git tag v1.0.0; c 'fix: one'; git tag v1.1.0")
	writeNotes(w, "write the notes").Exits(0)
	writeNotes(w, "write the notes", "--policy", "default", "--on-ask", "park").Exits(0)
}

func TestNotesReplaceNoDraftThatGitCouldNotRestore(t *testing.T) {
	w := released(t, "git tag v1.0.0; c 'fix: one'; git tag v1.1.0")
	w.Write("RELEASE_NOTES.md", "My draft.\n")
	writeNotes(w, "write the notes").Exits(2).Says("commit or move it first")
	Equal(t, w.Read("RELEASE_NOTES.md"), "My draft.\n")
	Equal(t, len(w.Model.Requests()), 0)

	w.Sh("git add . && git commit -qm 'Keep the draft'")
	writeNotes(w, "notes for v1.1.0").Exits(0)
	writeNotes(w, "notes for v1.1.0").Exits(0) // the runner's own notes are nobody's draft
	Has(t, w.Read("RELEASE_NOTES.md"), "- One (")
}

func TestNotesThatTheEnvelopeDeniesCostNoRequest(t *testing.T) {
	w := released(t, "git tag v1.0; c 'fix: one'")
	w.Run("run", "release-notes", "notes since v1.0", "--policy", "read_only").Exits(2).Says("does not allow writing RELEASE_NOTES.md")
	Equal(t, len(w.Model.Requests()), 0)
}

func TestTheLastReleaseIsOfTheSamePackageAndPassesOverCandidates(t *testing.T) {
	w := released(t, `git tag api/v1.0.0; c 'fix: first'; git tag api/v1.1.0-rc1; c 'fix: second'; git tag web/v3.0.0
		c 'fix: third'; git tag api/v1.1.0`)
	Has(t, writeNotes(w, "write the notes").Exits(0).Stdout, "api/v1.0.0..api/v1.1.0, 3 commits")
}

func TestARangeThatCannotBeReadEndsBeforeAnyRequest(t *testing.T) {
	w := released(t, "git tag v1.0; c 'fix: one'; c 'fix: two'; git clone -q --depth 1 file://$PWD ../shallow")
	writeNotes(w, "notes for v0.9..HEAD").Exits(2).Says("v0.9")
	writeNotes(w, "notes for HEAD..v1.0").Exits(2).Says("no commits")
	writeNotes(w.In("../shallow"), "write the notes").Exits(2).Says("shallow")
	Equal(t, len(w.Model.Requests()), 0)
}

func TestTheNotesPassTheGate(t *testing.T) {
	w := released(t, "git tag v1.0; c 'fix: one'")
	w.Run("run", "release-notes", "notes since v1.0", "--on-ask", "deny").Exits(3)
	parked := w.Run("run", "release-notes", "notes since v1.0", "--on-ask", "park").Exits(4)
	Equal(t, w.Exists("RELEASE_NOTES.md"), false)
	w.Run("approvals", "respond", parked.Ask(), "--approve").Exits(0)
	Has(t, w.Read("RELEASE_NOTES.md"), "- One (")
	Equal(t, len(w.Model.Requests()), 2)
}
