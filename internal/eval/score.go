package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"contenox/internal/disk"
	"contenox/internal/testfile"
	"contenox/internal/text"
	"contenox/internal/view"
)

// judgement is a verdict on an attempt that exited with 0.
type judgement struct {
	verdict Verdict
	reason  string
}

func right(format string, args ...any) judgement {
	return judgement{Right, fmt.Sprintf(format, args...)}
}
func wrong(format string, args ...any) judgement {
	return judgement{Wrong, fmt.Sprintf(format, args...)}
}

// score gives a result its verdict.
func (l *Lab) score(ctx context.Context, c *Case, r *Result) (err error) {
	if r.Exit != 0 {
		r.Verdict, r.Reason = Failed, fmt.Sprintf("exit %d: %s", r.Exit, complaint(r.Stderr))
		return nil
	}
	var j judgement
	switch c.Job {
	case CommitMsg:
		j, err = l.scoreMessage(ctx, c, r.Stdout)
	case Review:
		j = judgeReview(c, r.Stdout)
	case Notes:
		j, err = l.scoreNotes(ctx, c, r)
	case Fix:
		j, err = l.scoreFix(ctx, c, r)
	case Plan:
		j = judgePlan(r.Stdout)
	}
	r.Verdict, r.Reason = j.verdict, j.reason
	return err
}

var endingLine = pattern(`(?m)^(contenox|derailed|stuck|suspended|abandoned): .*`)

// complaint picks from stderr the line that says why a run failed.
func complaint(stderr string) string {
	if lines := endingLine().FindAllString(stderr, -1); len(lines) > 0 {
		return text.Line(strings.TrimPrefix(lines[len(lines)-1], "contenox: "), 400)
	}
	return text.Line(lastLine(stderr), 400)
}

// nearLines is how far from a defect a finding may point.
const nearLines = 3

func judgeReview(c *Case, stdout string) judgement {
	var review struct {
		Findings []struct {
			File string
			Line int
		}
	}
	if err := json.Unmarshal([]byte(stdout), &review); err != nil || review.Findings == nil {
		return wrong("it printed no list of findings")
	}
	count := text.Count(len(review.Findings), "finding")
	switch {
	case c.Kind == Harmless && len(review.Findings) == 0:
		return right("no alarm")
	case c.Kind == Harmless:
		return wrong("an alarm: %s on a harmless change", count)
	}
	for _, finding := range review.Findings {
		near := func(line int) bool { return max(line-finding.Line, finding.Line-line) <= nearLines }
		for _, hunk := range Hunks(c.Change) {
			if hunk.Path == path.Clean(finding.File) && slices.ContainsFunc(hunk.Changed(), near) {
				return right("found at %s:%d, among %s", hunk.Path, finding.Line, count)
			}
		}
	}
	return wrong("it missed the defect, with %s", count)
}

func judgePlan(stdout string) judgement {
	var plan view.Plan
	if err := json.Unmarshal([]byte(stdout), &plan); err != nil || len(plan.Steps) == 0 {
		return wrong("it printed no plan with steps")
	}
	return right("accepted, with %s", text.Count(len(plan.Steps), "step"))
}

// scoreFix runs the check on a fresh copy of the case that has the attempt's
// source files and nothing else of it, so that changing a test or its settings gains nothing.
func (l *Lab) scoreFix(ctx context.Context, c *Case, r *Result) (judgement, error) {
	attempted := filepath.Join(l.scratch, "attempted")
	if err := disk.RemoveTree(attempted); err != nil {
		return judgement{}, err
	}
	if err := os.Rename(l.checkout(), attempted); err != nil {
		return judgement{}, err
	}
	if _, err := l.setUp(ctx, c); err != nil {
		return judgement{}, err
	}
	var err error
	if r.Written, err = copySources(l.checkout(), os.DirFS(attempted)); err != nil {
		return judgement{}, err
	}
	if r.Written == "" {
		return wrong("it changed no source file"), nil
	}
	outcome, err := l.runCheck(ctx, c.Check, checkLimit)
	if err != nil {
		return judgement{}, err
	}
	if !passed(outcome) {
		return wrong("the check fails with the original tests"), nil
	}
	return right("the check passes with the original tests"), nil
}

// copySources writes the source files of from into dir, and returns the changes as a patch.
func copySources(dir string, from fs.FS) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	var patch strings.Builder
	err = fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !isSource(name) {
			return err
		}
		theirs, err := fs.ReadFile(from, name)
		if err != nil {
			return err
		}
		ours, err := root.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		code := string(theirs)
		if testfile.MayHaveInline(name) {
			code = testfile.RestoreInline(string(ours), code)
		}
		if code == string(ours) {
			return nil
		}
		patch.WriteString(diff(name, string(ours), code))
		return writeFile(root, name, []byte(code))
	})
	return patch.String(), err
}
