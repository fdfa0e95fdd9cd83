// Package chores tests what the runner does for a model in the built-in jobs.
package chores

import (
	"strings"
	"testing"

	. "contenox/e2e/rig"
)

func staged(t *testing.T) *World {
	t.Parallel()
	w := New(t)
	w.Sh("echo more >>README.md && git add .")
	return w
}

func describe(w *World) Result { return w.Run("run", "commit-msg", "describe the staged change") }

func TestOnlyTheMessageIsPrinted(t *testing.T) {
	w := staged(t)
	for _, reply := range []string{
		`{"subject": "Extend the README.", "body": ""}`,
		"Sure:\n```json\n{\"subject\": \"Extend the README\", \"mood\": \"fine\"}\n```",
		"```\nExtend the README\n```",
		"Here is the commit message:\n\nExtend the README",
		`**Commit Message:** "Extend the README"`,
		"Extend the README\r\n\r\nSigned-off-by: Somebody <some@example.invalid>",
		"Extend the README (#812)",
	} {
		w.Model.Play(Say(reply))
		Equal(t, describe(w).Exits(0).Stdout, "Extend the README\n")
		Equal(t, len(w.Model.Requests()), 1)
	}
}

func TestTheEvidenceSaysWhenTheModelSawOnlyNames(t *testing.T) {
	w := staged(t)
	w.Write(".env", "MODE=mine\n")
	w.Model.Answer(func(Request) Reply { return Say("Set the mode") })
	w.Sh("git add .env")
	describe(w).Exits(0).Says("the model received the diff")
	w.Sh("git reset -q README.md")
	describe(w).Exits(0).Says("the model received only the names of the changed files")
}

func TestASentenceBeforeATypedSubjectIsNoPartOfTheMessage(t *testing.T) {
	w := staged(t)
	w.Model.Play(Say("Sure! Here it is.\n\ndocs: extend the README"))
	Equal(t, describe(w).Exits(0).Stdout, "docs: extend the README\n")
}

func TestTheRequestHasTheEvidenceAndNoTools(t *testing.T) {
	w := staged(t)
	w.Sh("git stash -q && git commit -q --allow-empty -m 'An old subject' -m 'An old body' && git stash pop -q --index")
	w.Sh("git checkout -qb PAY-77-readme")
	w.Write("AGENTS.md", "Commit subjects start with the ticket.\n")
	w.Model.Play(Say("PAY-77 Extend the README"))
	describe(w).Exits(0)
	sent := w.Model.Last()
	Has(t, sent.Text(), "+more", "An old subject", "PAY-77-readme", "start with the ticket")
	Lacks(t, sent.Text(), "An old body")
	Equal(t, sent.ToolNames(), "")
	Has(t, sent.Raw, `"json_schema"`)
	Lacks(t, sent.Last(), "An old subject") // beside the diff, a small model recites it
}

func TestAMessageThatCannotBeRightIsNotPrinted(t *testing.T) {
	w := staged(t)
	for reply, why := range map[string]string{
		"Start":                            "repeats the subject",
		`["Extend it"]`:                    "in place of a subject",
		`git commit -m "Extend it"`:        "in place of a subject",
		strings.Repeat("Extend it, ", 20):  "shorten it",
		`{"subject": "", "body": "Words"}`: "no subject",
	} {
		w.Model.Play(Say(reply))
		Equal(t, describe(w).Exits(3).Says(why).Stdout, "")
	}
}

func TestCommitlintsRulesHoldHoweverTheyAreSaved(t *testing.T) {
	for name, config := range map[string]string{
		".commitlintrc.json":   "\ufeff{\"extends\": [\"@commitlint/config-conventional\"],\r\n\"rules\": {\"scope-enum\": [2, \"always\", [\"manual\"]]}}",
		".commitlintrc.yml":    "extends: ['@commitlint/config-conventional']\r\nrules:\r\n  scope-enum: [2, always, [manual]]\r\n",
		"commitlint.config.js": "export default {\n  extends: ['@commitlint/config-conventional'], // usual\n  rules: {\n    'scope-enum': [2, 'always', ['manual']],\n  },\n};",
		"package.json":         `{"commitlint": {"extends": ["@commitlint/config-conventional"], "rules": {"scope-enum": [2, "always", ["manual"]]}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := staged(t)
			w.Write(name, config)
			w.Model.Play(Say("Extend it"), Say("docs(readme): extend it"), Say("Docs(manual): Extend it."))
			Equal(t, describe(w).Exits(0).Stdout, "docs(manual): extend it\n")
			Has(t, w.Model.Last().Last(), "use one of manual")
		})
	}
}

func TestGitKeepsLinesThatStartWithItsCommentMark(t *testing.T) {
	for _, mark := range []string{"#", ";"} {
		t.Run(mark, func(t *testing.T) {
			w := staged(t).With("GIT_EDITOR=true")
			w.Sh("git config core.commentChar '" + mark + "' && contenox hook install commit-msg")
			w.Model.Play(Say(mark + "12 Extend the README\n\n" + mark + "13 stays open"))
			w.Sh("git commit -q")
			Equal(t, w.Sh("git log -1 --format=%B"), "Extend the README ("+mark+"12)\n\n "+mark+"13 stays open\n\n")
		})
	}
}

func TestALoneLockFileIsShown(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Write("Cargo.lock", "name = \"itoa\"\nversion = \"1.0.9\"\n")
	w.Sh("git add . && git commit -qm Lock && sed -i.old s/1.0.9/1.0.11/ Cargo.lock && git add Cargo.lock")
	w.Model.Play(Say("Update itoa"))
	describe(w).Exits(0)
	Has(t, w.Model.Last().Text(), "1.0.11")
}

func TestTheAdviceUnderHuskyWorks(t *testing.T) {
	w := staged(t).With("GIT_EDITOR=true")
	// Husky's generated hook runs the script of the same name one folder up, with sh -e.
	w.Write(".husky/_/prepare-commit-msg", "#!/bin/sh\nsh -e .husky/prepare-commit-msg \"$@\"\n")
	w.Sh("chmod +x .husky/_/* && git config core.hooksPath .husky/_")
	advice := w.Run("hook", "install", "commit-msg").Exits(2).Says(".husky/prepare-commit-msg").Stderr
	_, line, _ := strings.Cut(advice, "\n  ")
	w.Write(".husky/prepare-commit-msg", line)
	w.Model.Play(Say("Extend the README"))
	Equal(t, w.Sh("git commit -q && git log -1 --format=%s"), "Extend the README\n")
}
