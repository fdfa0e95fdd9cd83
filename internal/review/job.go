package review

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"contenox/internal/agent"
	"contenox/internal/engine"
	"contenox/internal/git"
	"contenox/internal/model"
	"contenox/internal/provider"
	"contenox/internal/store"
	"contenox/internal/testfile"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// The attachments. Bundles stand apart since they are large and seldom needed.
const jobAttachment, bundlesAttachment = "review-job", "review-bundles"

// job is all that is decided before the first request. It is frozen with the mission.
type job struct {
	// Jobs, Fresh, Number, Subject and Earlier may be set on the brief. prepare does the rest.
	Jobs  int  `json:"jobs,omitempty"`
	Fresh bool `json:"fresh,omitempty"`
	// Number is that of the merge request that remembers the review, or Subject the store's key for it.
	Number  int     `json:"number,omitempty"`
	Subject string  `json:"subject,omitempty"`
	Earlier *Review `json:"earlier,omitempty"`

	// Scope is nil unless the agent's context has the diff of a branch or a range. Diff has that call's arguments.
	Scope *Scope `json:"scope,omitempty"`
	Diff  string `json:"diff,omitempty"`
	Label string `json:"label,omitempty"`
	// Tip is the commit whose files are reviewed, or empty for the working tree.
	Tip string `json:"tip,omitempty"`
	// Changed lists the changed files. Like those in Excepted, they are named as in the workspace.
	Changed  []string          `json:"changed,omitempty"`
	Excepted map[string]string `json:"excepted,omitempty"`
	// OneSided lists the names that only the base has, or only the branch.
	OneSided []string `json:"one_sided,omitempty"`
	// InParts is set when the model is asked about bundles, and not through the mission's own transcript.
	InParts bool `json:"in_parts,omitempty"`
	Proofs  bool `json:"proofs,omitempty"`
	// Tests is the command that runs the project's tests, where that is plain.
	Tests string `json:"tests,omitempty"`
}

type attached interface {
	Attached(name string, value any) (bool, error)
}

func jobOf(spec attached) (*job, error) {
	j := new(job)
	_, err := spec.Attached(jobAttachment, j)
	return j, err
}

// amend changes what a brief says of its job.
func amend(b *engine.Brief, change func(*job)) error {
	j, err := jobOf(b)
	if err != nil {
		return err
	}
	change(j)
	return b.Attach(jobAttachment, j)
}

// Tune sets how many bundles are reviewed at once, and whether what was read before is read again.
func Tune(b *engine.Brief, jobs int, fresh bool) error {
	if b.Landing.Form != agent.FormFindings {
		return fmt.Errorf("--jobs and --fresh are for reviews, and agent %s reports no findings; add --format text", b.Agent.Name)
	}
	return amend(b, func(j *job) { j.Jobs, j.Fresh = jobs, fresh })
}

// aim has the brief read the commits of a range, in place of whatever its agent would read of git.
func aim(b *engine.Brief, span string) {
	others := slices.DeleteFunc(slices.Clone(b.Reads), func(c agent.ContextCall) bool {
		t, _ := toolset.Find(c.Tool)
		return t.Set == toolset.Git
	})
	b.Reads = append(others,
		agent.ContextCall{Tool: toolset.GitLog, Args: map[string]any{"range": span, "subjects": true}},
		agent.ContextCall{Tool: toolset.GitDiff, Args: map[string]any{"range": span}})
}

const (
	// largestBundle keeps a question short enough to be read with care, whatever the window.
	largestBundle = 48 << 10
	// No model reads more than this many bytes to a token.
	mostBytesPerToken = 5
	usualJobs         = 4
)

func bundleLimit(room int) int { return min(room*2/5, largestBundle) }

func prepare(ctx context.Context, m *engine.Mission, b *engine.Brief) error {
	j, err := jobOf(m.Spec)
	if err != nil {
		return err
	}
	m.Spec.Attachments = maps.Clone(m.Spec.Attachments)     // the brief may be used again
	if j.Jobs == 0 && !provider.Local(m.Spec.Backend.URL) { // a server on this machine gains nothing by it
		j.Jobs = usualJobs
	}
	if err := j.plan(ctx, m, b); err != nil {
		return err
	}
	j.Proofs = j.Scope != nil && m.HasShell()
	if err := j.vetGate(ctx, m); err != nil {
		return err
	}
	b.Prompt += j.checkoutNote(ctx, m) + "\n\n" + instructions
	if j.Proofs {
		b.Prompt += proofInstructions
		j.Tests = testfile.Exhaustive(testfile.Command(os.DirFS(m.Env.Workspace.Root)))
		if j.Tests != "" {
			b.Prompt += ", such as the project's tests, `" + j.Tests + "`"
		}
		b.Prompt += ". Leave it empty only if no command could show the defect."
	}
	m.Spec.ReplySchema = replySchema(j.Proofs, nil)
	return m.Spec.Attach(jobAttachment, j)
}

// checkoutNote keeps the model from taking another branch's files for those under review.
func (j *job) checkoutNote(ctx context.Context, m *engine.Mission) string {
	if j.Tip == "" || j.Tip == m.Spec.BaseCommit {
		return ""
	}
	// A CI job checks out a merge that holds the tip. If that cannot be told, the note does no harm.
	if held, _ := git.Open(m.Env.Workspace.Root).Precedes(ctx, j.Tip, m.Spec.BaseCommit); held {
		return ""
	}
	note := "\n\nThe workspace's files lack the change under review, so what you read, search or run there is other code."
	if slices.Contains(m.Spec.Granted(), toolset.GitShow) {
		note += fmt.Sprintf(" For a file's new text, use %s with its path and the ref %.12s.", toolset.GitShow, j.Tip)
	}
	return note
}

// vetGate refuses a gate that nothing could fail.
func (j *job) vetGate(ctx context.Context, m *engine.Mission) error {
	var request Request
	if _, err := m.Spec.Attached(topic, &request); err != nil || request.FailOn != Proved {
		return err
	}
	why := "give the agent Bash and the diff of a branch in its context, and use an envelope that allows local_shell"
	if j.Proofs {
		why = m.Env.Sandbox.Unconfined(ctx)
	}
	if why != "" {
		return errors.New("--fail-on-findings=proved could never fail, since this review cannot run a proof; " + why)
	}
	return nil
}

// plan reads the change, and decides what the model is to see of it.
func (j *job) plan(ctx context.Context, m *engine.Mission, b *engine.Brief) error {
	isDiff := func(c model.Call) bool { return c.Name == toolset.GitDiff }
	at := slices.IndexFunc(m.Spec.Context, isDiff)
	changes, err := (*tool.Changes)(nil), tool.ErrNoBranch
	if at >= 0 {
		j.Diff = m.Spec.Context[at].Arguments
		changes, err = j.readChanges(ctx, m)
	}
	switch {
	case errors.Is(err, git.ErrTooLarge):
		return fmt.Errorf("the change is more than the budget of %d tokens can read; review a shorter range, "+
			"or raise compute.maxTokens in the envelope", m.Env.Envelope.Limits().MaxTokens)
	case err != nil && j.Number > 0:
		return fmt.Errorf("the request's diff cannot be read (%w); the agent needs git.git_diff, and the envelope must allow it", err)
	case err != nil:
		return ctx.Err() // The call stays in the context, and will say what is wrong.
	}
	j.describe(m, b, changes)
	if err := j.recall(ctx, m.Store(), b); err != nil {
		return err
	}
	readings, skipped := j.selectUnread(m, changes)
	limit := bundleLimit(b.Room())
	bundles := pack(readings, limit)
	hasOpen := j.Earlier != nil && len(j.Earlier.Findings) > 0
	j.InParts = len(bundles) > 1 || skipped || hasOpen
	if len(changes.Files) == 0 {
		// With no bundle the model is not asked, so it cannot fail a gate with what it makes up.
		rule := m.Spec.Landing
		j.InParts = rule.RequireCoverage && !rule.RequireDiff && b.Input == "" && len(changes.Untracked) == 0
	}
	if !j.InParts {
		return nil
	}
	m.Spec.Context = slices.Delete(m.Spec.Context, at, at+1)
	j.assignEarlier(bundles, git.Open(b.Workspace), limit/3)
	return m.Spec.Attach(bundlesAttachment, bundles)
}

func (j *job) readChanges(ctx context.Context, m *engine.Mission) (*tool.Changes, error) {
	return tool.ReadChanges(ctx, m.Env, j.Diff, m.Env.Envelope.Limits().MaxTokens*mostBytesPerToken)
}

func reviewerOf(b *engine.Brief) string {
	if folder := git.Open(b.Workspace).FromTop("."); folder != "." && folder != "" {
		return b.Agent.Name + " in " + folder
	}
	return b.Agent.Name
}

// setupOf differs between reviews that could judge the same code differently.
func setupOf(b *engine.Brief) string { return digest(b.Agent.Text, b.Model, b.Task, b.Input) }

func (j *job) describe(m *engine.Mission, b *engine.Brief, c *tool.Changes) {
	j.Label, j.Tip, j.Excepted = c.Label, c.To, map[string]string{}
	j.Scope = &Scope{
		Reviewer: reviewerOf(b), Model: b.Model, Setup: setupOf(b), Request: j.Number,
		Base: c.From, Commit: cmp.Or(c.To, m.Spec.BaseCommit), Files: len(c.Files), Read: map[string][]string{},
	}
	for _, file := range c.Files {
		j.Changed = append(j.Changed, file.Path)
		if file.OldPath != "" {
			j.OneSided = append(j.OneSided, file.OldPath)
		}
		if file.OldPath != "" || file.Status == 'A' || file.Status == 'D' {
			j.OneSided = append(j.OneSided, file.Path)
		}
		if file.Exception != "" {
			j.Excepted[file.Path] = file.Exception
		}
		if file.Patch == "" && len(j.Scope.Excepted) < 50 {
			j.Scope.Excepted = append(j.Scope.Excepted, file.Path+" ("+file.Exception+")")
		}
	}
	for _, name := range c.Untracked[:min(len(c.Untracked), 1000)] {
		j.Excepted[name] = "untracked"
	}
}

// subjectOf is the store's key for the reviews of a branch.
func subjectOf(b *engine.Brief, branch string) string { return digest(b.Workspace, branch, setupOf(b)) }

// load returns the store's last review of a subject, or nil.
func load(ctx context.Context, s *store.Store, subject string) (*Review, error) {
	data, err := s.Review(ctx, subject)
	if data == nil || err != nil {
		return nil, err
	}
	earlier := new(Review)
	if json.Unmarshal(data, earlier) != nil || earlier.vet() != nil {
		return nil, nil // It only saves work, so the branch is read afresh.
	}
	return earlier, nil
}

// recall finds the review that this one goes on from.
func (j *job) recall(ctx context.Context, s *store.Store, b *engine.Brief) error {
	repo := git.Open(b.Workspace)
	if j.Number == 0 && j.Subject == "" {
		branch, err := repo.Branch(ctx)
		if err != nil {
			return err
		}
		j.Subject = subjectOf(b, branch)
		if j.Earlier, err = load(ctx, s, j.Subject); err != nil {
			return err
		}
	}
	if j.Earlier == nil {
		return nil
	}
	if before := j.Earlier.Scope; j.Number > 0 {
		// What is on the request stays there, so its findings are known however the review is made.
		if j.Fresh || before.Setup != j.Scope.Setup {
			before.Read = nil
		}
	} else if j.Fresh || before.Base != j.Scope.Base && merged(ctx, repo, before, j.Scope.Base) {
		j.Earlier = nil
	}
	return nil
}

// merged reports whether all that an earlier review was about is now part of the base.
func merged(ctx context.Context, repo *git.Repo, before *Scope, base string) bool {
	inBase, _ := repo.Precedes(ctx, before.Commit, base) // if that cannot be told, its findings are looked at again
	return inBase
}

// selectUnread returns what no earlier review has read, and whether that leaves anything out.
func (j *job) selectUnread(m *engine.Mission, c *tool.Changes) (readings []reading, skipped bool) {
	var read map[string][]string
	if j.Earlier != nil {
		read = j.Earlier.Scope.Read
	}
	for _, file := range c.Files {
		if file.Patch == "" {
			continue
		}
		// As a whole, since a key may span several pieces.
		header, pieces := piecesOf(m.Redact(strings.ToValidUTF8(file.Patch, "\uFFFD")))
		if file.Status == 'D' {
			pieces = pieces[:1] // enough to say what it was
		}
		for _, p := range pieces {
			j.Scope.Read[file.Path] = append(j.Scope.Read[file.Path], p.digest)
		}
		wanted := unread(pieces, read[file.Path])
		skipped = skipped || len(wanted) < len(pieces)
		if wanted != nil {
			readings = append(readings, reading{file.Path, header, pieces, wanted})
		}
	}
	j.Scope.FilesRead = len(readings)
	if skipped {
		j.Scope.Since = j.Earlier.Scope.Commit
	}
	return readings, skipped
}
