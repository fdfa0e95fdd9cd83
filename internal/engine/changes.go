package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"contenox/internal/change"
	"contenox/internal/mission"
	"contenox/internal/policy"
	"contenox/internal/store"
	"contenox/internal/tool"
	"contenox/internal/toolset"
	"contenox/internal/workspace"
)

// This file is the second half of the gate. A call that has run has only
// proposed a set. That is judged, shown to a person if it must be, journalled,
// and then applied.

// KeptCap is how many bytes a mission keeps for undo before a call asks, and again at each multiple.
const KeptCap = 1 << 30

// propose takes the result of a call that would change files on to an ask or to its end.
func (a *attempt) propose(ctx context.Context, result tool.Result) error {
	p := a.prepared
	c := &mission.Change{
		Set: result.Set, Effect: p.Effect, Summary: a.summary(), Call: p.Call, Verdict: a.verdict,
		Text: a.clean(result.Text), Failed: result.Failed,
	}
	if len(result.Overtaken) > 0 {
		return a.drop(ctx, c, &workspace.Conflict{Paths: result.Overtaken})
	}
	if err := a.judge(ctx, c); err != nil {
		return a.drop(ctx, c, err)
	}
	if len(c.Set) == 0 {
		return a.finish(ctx, outcomeOf(c), tool.Result{Text: c.Text})
	}
	kept := a.State.Files.Kept
	overCap := (kept+c.Set.KeptBytes())/KeptCap > kept/KeptCap
	if p.AskAboutChanges || overCap {
		return a.askAbout(ctx, c, overCap)
	}
	return a.apply(ctx, c)
}

// refused is the error for a set that is out of bounds.
type refused struct{ workspace.Refusals }

func (r refused) Error() string { return r.String() }

// judge leaves in c the edits that are to be applied, or says why none is.
func (a *attempt) judge(ctx context.Context, c *mission.Change) error {
	bounds := workspace.Bounds{Dir: a.Env.WriteDir}
	if c.Effect != mission.FileEffect {
		bounds = a.Env.Sandbox.Bounds()
	}
	judged, err := a.Env.Workspace.Judge(ctx, c.Set, a.Env.Blobs, bounds)
	if err != nil {
		return err
	}
	if len(judged.Refused) > 0 {
		c.Set = judged.All
		return refused{judged.Refused}
	}
	c.Set = judged.Set
	for i, e := range c.Set {
		c.Set[i].Withheld = e.ChangesFile() && a.Env.Withholds(e.Path)
	}
	if len(judged.LeftOut) > 0 {
		c.Text = withNote(c.Text, a.clean(fmt.Sprintf("Left out of the ignored output: %s.", judged.LeftOut)))
	}
	return nil
}

// askAbout shows a person what a call has proposed. An approval applies exactly that.
func (a *attempt) askAbout(ctx context.Context, c *mission.Change, overCap bool) error {
	blobs := a.Env.Blobs
	err := a.Env.Workspace.KeepOriginals(c.Set.Work().Where(change.Edit.Showable), blobs)
	if err != nil {
		return a.drop(ctx, c, err)
	}
	shown, err := change.Describe(c.Set, blobs)
	if err == nil {
		err = blobs.Flush()
	}
	if err != nil {
		return a.drop(ctx, c, err)
	}
	if c.Effect != mission.FileEffect {
		shown = a.prepared.Detail + "\n" + ranAlready(c) + shown
	}
	ask := a.newAsk(mission.Approval, shown)
	if overCap {
		ask.AllowRule = ""
		ask.Verdict = policy.Verdict{Action: policy.Approve, Rule: "the cap on what is kept for undo", Note: fmt.Sprintf(
			"with this call, %d MiB would be kept until the mission is pruned", (a.State.Files.Kept+c.Set.KeptBytes())>>20)}
	}
	return a.recordChange(ctx, c, &mission.Asked{Ask: ask, Change: c})
}

func ranAlready(c *mission.Change) string {
	if c.Failed {
		return "# It has run on a copy, and failed. Approval makes exactly these changes:\n"
	}
	return "# It has run on a copy. Approval makes exactly these changes:\n"
}

// recordChange journals an event that holds a Change, with the contents that extensions want beside it.
func (a *attempt) recordChange(ctx context.Context, c *mission.Change, event mission.Body) error {
	blobs := store.Blobs{}
	for _, extension := range a.extensions {
		if extension.Carry == nil {
			continue
		}
		carried, err := extension.Carry(ctx, c)
		if _, overtaken := errors.AsType[*workspace.Conflict](err); overtaken {
			return a.drop(ctx, c, err)
		} else if err != nil {
			return err
		}
		maps.Copy(blobs, carried)
	}
	return a.recordWith(ctx, event, blobs)
}

// goOn takes up a call whose set is in the journal already: one that a person
// has answered about, or one that a crash cut off.
func (a *attempt) goOn(ctx context.Context) error {
	current := a.State.Current
	c := *current.Change
	a.prepared, a.verdict = &tool.Prepared{Call: c.Call, Summary: c.Summary, Effect: c.Effect}, c.Verdict
	if !current.Applying() && current.Answer.Decision != mission.Approved {
		a.Env.Sandbox.Dropped(c.Set)
		return a.relay(ctx, *current.Answer)
	}
	// Days may have passed, and others may have written the record.
	c.Set = a.portable(&c)
	if err := a.judge(ctx, &c); errors.As(err, new(refused)) {
		return a.drop(ctx, &c, err)
	} else if err != nil {
		return err
	}
	if !current.Applying() {
		return a.apply(ctx, &c)
	}
	err := a.Env.Workspace.Recover(ctx, c.Set, a.Env.Blobs)
	if conflict, ok := errors.AsType[*workspace.Conflict](err); ok {
		return a.finish(ctx, mission.Unknown, tool.Result{Text: fmt.Sprintf("The outcome is unknown: the runner was "+
			"interrupted while it wrote this call's changes, and %v. That was left as it is, and the rest taken back.", conflict)})
	}
	return a.conclude(ctx, &c, err)
}

// portable returns the edits of a journalled set that can be made here, to be
// judged afresh. A command's ignored output stays behind when a mission moves.
func (a *attempt) portable(c *mission.Change) change.Set {
	moved := a.lease.Detached || a.Env.Workspace.Root != a.Spec.Workspace
	set := c.Set.Where(func(e change.Edit) bool {
		if !moved || !e.Ignored || c.Effect == mission.FileEffect {
			return true
		}
		now, err := a.Env.Workspace.Look(e.Path)
		return err == nil && (now.Like(e.After) || now.Like(e.Before) && (!e.After.HasContents() || a.Env.Blobs.Has(e.After)))
	})
	for i := range set {
		set[i].Withheld = false
	}
	return set
}

// apply journals a set, and then writes it.
func (a *attempt) apply(ctx context.Context, c *mission.Change) error {
	started := &mission.Started{Summary: c.Summary, Effect: c.Effect, Change: c}
	if err := a.recordChange(ctx, c, started); err != nil || !a.State.Current.Applying() {
		return err
	}
	a.Env.Inventory.Own(c.Set)
	return a.conclude(ctx, c, a.Env.Workspace.Apply(ctx, c.Set, a.Env.Blobs))
}

// conclude finishes a call whose set the writer has dealt with.
func (a *attempt) conclude(ctx context.Context, c *mission.Change, err error) error {
	if errors.Is(err, workspace.ErrTorn) {
		// The mission is suspended with the call unfinished, so a resume tries again.
		return fmt.Errorf("`%s` could not be written: %w", c.Summary, err)
	}
	if err != nil {
		return a.drop(ctx, c, err)
	}
	writes := mission.Writes{Applied: true}
	set := c.Set
	if set.ChangesIgnoreRules() {
		set, writes.Toggled = a.reviewIgnored(context.WithoutCancel(ctx), set)
	}
	writes.Changed, writes.Ignored = set.Work().Paths(), len(set.Output())
	said := c.Text
	if changed := change.Summary(writes.Changed, 10, writes.Ignored); changed != "" && c.Effect != mission.FileEffect {
		said = withNote(said, "Changed: "+changed+".")
	}
	return a.finish(ctx, outcomeOf(c), tool.Result{Text: said, Writes: writes})
}

// reviewIgnored asks git again about all of the mission's files, since a set
// has changed its rules. It returns that set as git now sees it.
func (a *attempt) reviewIgnored(ctx context.Context, set change.Set) (_ change.Set, toggled []string) {
	net := a.State.Made().Net()
	ignored := a.Env.Workspace.Ignored(ctx, net)
	for _, e := range net {
		if e.Ignored != ignored[e.Path] {
			toggled = append(toggled, change.Quote(e.Path))
		}
	}
	set = set.Where(change.Edit.ChangesFile)
	for i, e := range set {
		if _, asked := net.Find(e.Path); asked {
			set[i].Ignored = ignored[e.Path]
		}
	}
	return set, toggled
}

// drop finishes a call of whose set nothing is applied.
func (a *attempt) drop(ctx context.Context, c *mission.Change, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.Env.Sandbox.Dropped(c.Set)
	outcome, paths, remedy := mission.Failed, append([]string{}, c.Set.Work().Paths()...), ""
	if conflict, ok := errors.AsType[*workspace.Conflict](cause); ok {
		outcome, remedy = mission.Conflict, " Look at what is there now, and then try again."
		paths = append(paths, conflict.Paths...)
	} else if errors.As(cause, new(refused)) && c.Effect == mission.FileEffect {
		outcome = mission.Denied
	} else if errors.As(cause, new(refused)) {
		remedy = " Run it so that it leaves that alone."
	}
	slices.Sort(paths)
	writes := mission.Writes{Unwritten: new(slices.Compact(paths))}
	if c.Effect == mission.FileEffect {
		return a.finish(ctx, outcome, tool.Result{Text: fmt.Sprintf("Nothing was written: %v.%s", cause, remedy), Writes: writes})
	}
	note := fmt.Sprintf("None of the command's changes was kept: %v.%s", cause, remedy)
	return a.finish(ctx, outcome, tool.Result{Text: withNote(c.Text, note), Writes: writes})
}

// unwritten lists the files that a call meant to change and did not, where its
// result does not say. It is nil for a call that meant to change none.
func (a *attempt) unwritten(ctx context.Context, outcome mission.Outcome, result tool.Result) *[]string {
	switch c := a.State.Current.Change; {
	case result.Applied || result.Unwritten != nil:
		return result.Unwritten
	case c != nil:
		return new(append([]string{}, c.Set.Work().Paths()...))
	case len(result.Discarded) > 0:
		return a.withoutIgnored(ctx, slices.DeleteFunc(slices.Clone(result.Discarded), a.isByProduct))
	case outcome == mission.OK:
		return nil
	case toolset.Can(a.call.Name, toolset.Writes):
		var named struct{ Path string }
		_ = json.Unmarshal([]byte(a.call.Arguments), &named) // a malformed call names no file
		if rel, err := a.Env.Workspace.Resolve(named.Path); err == nil && rel != "." {
			return &[]string{rel}
		}
		return &[]string{}
	case outcome == mission.Denied && a.prepared != nil && a.prepared.Call.Args["write"] == true:
		return &[]string{}
	}
	return nil
}

// isByProduct reports whether a file that a command made, and did not keep, is
// such as builds and tests leave behind: one that is new, and that its line does not name.
func (a *attempt) isByProduct(rel string) bool {
	named := strings.Contains(a.call.Arguments, path.Base(rel))
	return !named && (!a.present(rel) || path.Ext(rel) == ".pyc")
}

func (a *attempt) withoutIgnored(ctx context.Context, paths []string) *[]string {
	var set change.Set
	for _, path := range paths {
		e := change.Edit{Path: strings.TrimSuffix(path, "/"), After: change.EntryOf(0, nil)}
		if e.Path != path {
			e.After = workspace.NewFolder()
		}
		set = append(set, e)
	}
	ignored := a.Env.Workspace.Ignored(ctx, set)
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return ignored[strings.TrimSuffix(path, "/")] })
	if len(paths) == 0 {
		return nil
	}
	return &paths
}

func outcomeOf(c *mission.Change) mission.Outcome {
	if c.Failed {
		return mission.Failed
	}
	return mission.OK
}

// withNote ends a command's output with a line of the runner's own.
func withNote(output, note string) string {
	if note == "" {
		return output
	}
	return strings.TrimPrefix(strings.TrimSuffix(output, "\n")+"\n["+note+"]", "\n")
}
