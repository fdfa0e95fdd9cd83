package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"contenox/internal/blob"
	"contenox/internal/change"
	"contenox/internal/forge"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/replay"
	"contenox/internal/text"
)

// BranchPrefix starts the name of every branch that a mission delivers to.
const BranchPrefix = "agent/"

// Branch is the branch that is named after a mission.
func Branch(missionID string) string { return BranchPrefix + missionID }

// BranchOf is the one branch in staging that a mission may push to: its own, or that of the mission that it continues.
func BranchOf(s *mission.State) string {
	if id, ok := strings.CutPrefix(s.Spec.Series().Branch, BranchPrefix); ok {
		return Branch(id)
	}
	return Branch(s.ID)
}

// The trailers by which a mission's commits are known. Only its last has an outcome.
const (
	missionKey = "Mission"
	outcomeKey = "Outcome"
)

// Outcome returns how a commit's mission ended, Open if it had yet to, and ""
// for a commit that no mission made.
func Outcome(c git.Commit) mission.Status {
	if c.Trailer(missionKey) == "" {
		return ""
	}
	return cmp.Or(mission.Status(c.Trailer(outcomeKey)), mission.Open)
}

// Delivery is a mission's work on its way to a staging repository. What it
// commits comes from the mission's record, and not from the files of a checkout.
type Delivery struct {
	// Repo is the mission's own checkout. Its HEAD is moved.
	Repo *git.Repo
	// Staging is an address from git.StagingAddress.
	Staging  string
	Mission  *mission.State
	Contents *blob.Store
	// WithStart delivers the patch of the StartNote even if the mission's change
	// sets hold no work. Otherwise that only goes along with some.
	WithStart bool
	// Redact hides secrets in what a commit message says.
	Redact func(string) string
}

// StartNote is the topic of the note for a mission whose checkout held more than the base commit
// before its first change set. Its data is the change.Entry of a patch, which is among the Contents.
const StartNote = "start"

// Delivered is what a commit or a delivery holds.
type Delivered struct {
	Branch string `json:"branch"`
	// Commit is empty when there was nothing to commit or deliver.
	Commit string `json:"commit,omitempty"`
	// Nested lists the files that were left out for lying in a submodule.
	Nested []string `json:"nested,omitempty"`
	// Ignored lists the files that a file tool wrote and git does not take, and
	// Withheld the changed files whose contents must not leave this host.
	Ignored  []string `json:"ignored,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	// Output counts the ignored files that commands changed.
	Output int `json:"output,omitempty"`
}

// DeliveredNote is the topic of the mission's note that holds its Delivered.
const DeliveredNote = "delivered"

// Summary says, for a person, what was delivered.
func (d Delivered) Summary() string {
	said := fmt.Sprintf("%s at %.12s", d.Branch, d.Commit)
	if d.Commit == "" {
		said = "nothing"
	}
	if len(d.Ignored) > 0 {
		said += "; written, but ignored by git: " + text.Some(d.Ignored, 5)
	} else if d.Commit == "" && d.Output > 0 {
		said += ", as it changed only " + text.Count(d.Output, "file") + " that git ignores"
	} else if d.Commit == "" && d.LeftOut() == "" {
		said += ", as no file changed"
	}
	return said + d.LeftOut()
}

// Shortfall says why a mission that delivered this must not land, or is empty.
// What only a shell wrote, such as a build's output, is no work that goes missing.
func (d Delivered) Shortfall() string {
	missing := slices.Concat(d.Ignored, d.Withheld, d.Nested)
	if d.Commit != "" || len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("nothing was delivered: all that it wrote is ignored by git, withheld or in a submodule (%s); "+
		"name a place that git tracks in the task", text.Some(missing, 5))
}

// LeftOut names what is Nested or Withheld in clauses that can end a sentence, or is empty.
func (d Delivered) LeftOut() (said string) {
	if len(d.Nested) > 0 {
		said += "; left out, as they are in a submodule: " + text.Some(d.Nested, 10)
	}
	if len(d.Withheld) > 0 {
		said += "; left out, as the envelope withholds them: " + text.Some(d.Withheld, 10)
	}
	return said
}

// Deliver commits what is uncommitted, with the task, the report and the
// checks' evidence as the message, and pushes the mission's branch. That commit
// tells a gatekeeper how the mission ended: landed, unless it has already ended
// otherwise. A mission that changed nothing pushes nothing. It is safe to repeat,
// also from another clone.
func Deliver(ctx context.Context, d Delivery, report string) (Delivered, error) {
	head, tree, edits, done, err := d.uncommitted(ctx)
	if err != nil || len(edits) == 0 && head == d.Mission.Spec.BaseCommit {
		return done, err
	}
	if done.Commit = head; len(edits) > 0 || !d.closes(ctx, head) {
		if done.Commit, err = d.commit(ctx, head, tree, edits, d.closingMessage(report)); err != nil {
			return done, err
		}
	}
	if _, err = d.Push(ctx); !errors.Is(err, git.ErrRejected) {
		return done, err
	}
	if earlier := d.deliveredAlready(ctx, done); earlier != "" {
		done.Commit, err = earlier, nil
	}
	return done, err
}

// deliveredAlready returns staging's commit if that closes the mission with the same files, or else "".
// An earlier owner of the mission may have died just after it pushed.
func (d Delivery) deliveredAlready(ctx context.Context, done Delivered) string {
	ref := "refs/heads/" + done.Branch
	refs, _ := d.Repo.RemoteRefs(ctx, d.Staging, ref) // The caller has the push's error to report.
	theirs := refs[ref]
	if theirs == "" || d.Repo.Obtain(ctx, d.Staging, ref, theirs) != nil || !d.closes(ctx, theirs) {
		return ""
	}
	if differences, err := d.Repo.Edits(ctx, theirs, done.Commit, "."); err != nil || len(differences) > 0 {
		return ""
	}
	return theirs
}

// Commit commits all changes under an untrusted message and the mission's attribution.
func (d Delivery) Commit(ctx context.Context, message string) (Delivered, error) {
	head, tree, edits, done, err := d.uncommitted(ctx)
	if err != nil || len(edits) == 0 {
		return done, err
	}
	subject, body := git.SplitMessage(d.Redact(message))
	message = git.JoinMessage(cmp.Or(subject, "Work in progress"), body, append(d.attribution(), git.Trailer{Key: outcomeKey})...)
	done.Commit, err = d.commit(ctx, head, tree, edits, message)
	return done, err
}

// Push sends HEAD to the mission's branch, never by force, and returns that commit.
func (d Delivery) Push(ctx context.Context) (string, error) {
	head, err := d.Repo.Head(ctx)
	if err != nil {
		return "", err
	}
	return head, d.Repo.Push(ctx, d.Staging, map[string]string{"refs/heads/" + BranchOf(d.Mission): head})
}

// uncommitted returns HEAD, the tree of the mission's work so far, and the edits between the two.
func (d Delivery) uncommitted(ctx context.Context) (head, tree string, edits []git.Edit, done Delivered, err error) {
	done = d.leftBehind()
	start := d.Mission.Spec.BaseCommit
	if d.WithStart || len(d.Mission.Changed()) > len(done.Withheld) {
		if start, err = d.start(ctx); err != nil {
			return "", "", nil, done, fmt.Errorf("the work that it started from: %w", err)
		}
	}
	tree, inSubmodules, err := replay.Of(d.Mission, d.Contents).Tree(ctx, d.Repo, start)
	if err != nil {
		return "", "", nil, done, err
	}
	done.Nested = change.Names(inSubmodules)
	if head, err = d.Repo.Head(ctx); err != nil {
		return "", "", nil, done, err
	}
	edits, err = d.Repo.Edits(ctx, head, tree, ".")
	return head, tree, edits, done, err
}

// start returns the commit or tree in which the mission made its first change set.
func (d Delivery) start(ctx context.Context) (string, error) {
	base, unrecorded := d.Mission.Spec.BaseCommit, d.Mission.Files.Unrecorded
	note, noted := d.Mission.Notes[StartNote]
	if !noted && len(unrecorded) == 0 {
		return base, nil
	}
	if !noted { // What it changed under store format 1 is in its clone alone.
		work, err := d.Repo.Uncommitted(ctx, base, func(path string) bool { return !unrecorded[path] })
		if err != nil {
			return "", err
		}
		return d.Repo.Patched(ctx, base, work.Start)
	}
	var entry change.Entry
	if err := json.Unmarshal(note.Data, &entry); err != nil {
		return "", err
	}
	patch, err := d.Contents.Read(entry)
	if err != nil {
		return "", err
	}
	return d.Repo.Patched(ctx, base, patch)
}

// leftBehind fills in the changes that no commit of the mission holds.
func (d Delivery) leftBehind() Delivered {
	done := Delivered{Branch: BranchOf(d.Mission)}
	for _, e := range d.Mission.Made().Net().Where(change.Edit.ChangesFile) {
		switch {
		case e.Ignored && d.Mission.Files.ByHand[e.Path]:
			done.Ignored = append(done.Ignored, e.Path)
		case e.Ignored:
			done.Output++
		case e.Withheld:
			done.Withheld = append(done.Withheld, e.Path)
		}
	}
	done.Ignored, done.Withheld = change.Names(done.Ignored), change.Names(done.Withheld)
	return done
}

func (d Delivery) commit(ctx context.Context, head, tree string, edits []git.Edit, message string) (string, error) {
	id, err := d.Repo.CommitTree(ctx, tree, head, forge.InertMessage(message), time.Now())
	if err != nil {
		return "", err
	}
	step := git.Step{From: head, To: id, Dir: ".", Index: map[string]git.Entry{}, Reason: "mission " + d.Mission.ID}
	for _, edit := range edits {
		step.Index[edit.Path] = edit.After
	}
	return id, d.Repo.Advance(ctx, step)
}

func (d Delivery) outcome() mission.Status {
	if d.Mission.Status.Final() {
		return d.Mission.Status
	}
	return mission.Landed
}

// closes reports whether commit is the last of this mission.
func (d Delivery) closes(ctx context.Context, commit string) bool {
	c, err := d.Repo.ReadCommit(ctx, commit)
	return err == nil && c.Trailer(missionKey) == d.Mission.ID && Outcome(c) == d.outcome()
}

// How much of a task or report, and of a check's output, a message keeps.
const (
	maxSection = 12 << 10
	maxOutput  = 2 << 10
)

func (d Delivery) closingMessage(report string) string {
	s, trailers := d.Mission, d.attribution()
	var body string
	section := func(heading, untrusted string) {
		quoted := strings.TrimSpace(text.Safe(strings.ReplaceAll(d.Redact(untrusted), "\r\n", "\n")))
		if len(quoted) > maxSection {
			quoted = text.Head(quoted, maxSection) + "\n[cut]"
		}
		body += heading + "\n> " + strings.ReplaceAll(cmp.Or(quoted, "(nothing)"), "\n", "\n> ") + "\n\n"
	}
	section(taskHeading, s.Spec.Task)
	section(reportHeading, report)
	for _, check := range s.Checks {
		command := text.Line(d.Redact(check.Command), 500)
		section(fmt.Sprintf("The check `%s` exited with %d:", command, check.Exit), text.Tail(check.Output, maxOutput))
		if slices.Contains(s.Verified(), check.Command) && d.outcome() == mission.Landed {
			trailers = append(trailers, git.Trailer{Key: verifiedKey, Value: command})
		}
	}
	trailers = append(trailers, linkTrailers(s.Spec.Task)...)
	if d.outcome().Done() {
		trailers = append(trailers, git.Trailer{Key: evidenceKey, Value: d.Redact(s.EvidenceFor(d.outcome()))})
	}
	subject := subjectOf(cmp.Or(s.Spec.Series().Title, s.Spec.Task))
	return git.JoinMessage(subject, body, append(trailers, git.Trailer{Key: outcomeKey, Value: string(d.outcome())})...)
}

func (d Delivery) attribution() []git.Trailer {
	spec := d.Mission.Spec
	return []git.Trailer{
		{Key: missionKey, Value: d.Mission.ID},
		{Key: agentKey, Value: spec.Agent.Name},
		{Key: "Assisted-by", Value: spec.AssistedBy()},
		{Key: "Envelope", Value: spec.EnvelopeLabel()},
	}
}

// subjectOf makes a subject of a task: its first line, or of a long one the first sentence, or the first words.
func subjectOf(task string) string {
	const usual = 72
	subject, _ := git.SplitMessage(task)
	if len(subject) <= usual {
		return subject
	}
	if sentence, _, found := strings.Cut(subject, ". "); found && len(sentence) > usual/4 {
		return sentence
	}
	if cut, wasCut := strings.CutSuffix(subject, "…"); wasCut && strings.LastIndex(cut, " ") > usual/2 {
		return cut[:strings.LastIndex(cut, " ")] + "…"
	}
	return subject
}
