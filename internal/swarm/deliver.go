package swarm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"contenox/internal/change"
	"contenox/internal/engine"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/publish"
	"contenox/internal/store"
	"contenox/internal/text"
)

// worker is a mission whose result goes to staging.
type worker struct {
	*engine.Mission
	staging string
	// queued is set for one that runs in a queue worker's checkout, and not in a clone of its own.
	queued bool
	// given lists the untracked files that were queued along with it.
	given []string
}

func (w *worker) extension() *engine.Extension {
	return &engine.Extension{Begin: w.listGiven, Ready: w.ready, Land: w.land}
}

func (w *worker) repo() *git.Repo { return git.Open(w.Env.Workspace.Root) }

func (w *worker) delivery(ctx context.Context) publish.Delivery {
	return publish.Delivery{
		Repo: w.repo(), Staging: w.staging, Mission: w.State, Contents: w.Contents(ctx),
		WithStart: w.withStart(), Redact: w.Redact,
	}
}

// withStart reports whether the mission was queued from a person's checkout.
// One that was given its branch began in a clone.
func (w *worker) withStart() bool { return w.queued && w.Spec.Series().Branch == "" }

func (w *worker) warn(news string) {
	if w.Observer.Warn != nil {
		w.Observer.Warn(news)
	}
}

func (w *worker) listGiven(ctx context.Context) (err error) {
	if w.queued && w.Spec.Setup != "" {
		w.given, err = w.repo().UntrackedUnder(ctx, ".")
	}
	return err
}

// ready follows the setup, and comes before the checkout has any of the mission's change sets.
func (w *worker) ready(ctx context.Context) (err error) {
	_, noted := w.State.Notes[publish.StartNote]
	hasSetup := w.Spec.Setup != ""
	// A queue worker repeats the setup. A clone from store format 1 may have been worked in since its own.
	justSetUp := hasSetup && (w.queued || !noted && w.State.Turns == 0)
	var installed []string
	if justSetUp {
		if installed, err = w.repo().IgnoreUntracked(ctx, w.given...); err != nil {
			return err
		}
	}
	if noted || !hasSetup && !w.withStart() {
		return nil
	}
	return w.noteStart(ctx, justSetUp, installed)
}

// noteStart records what the checkout holds beyond the base commit: the work that
// was queued with the mission, and what its setup did to tracked files.
func (w *worker) noteStart(ctx context.Context, justSetUp bool, leftOut []string) error {
	unrecorded := w.State.Files.Unrecorded
	work, err := w.repo().Uncommitted(ctx, w.Spec.BaseCommit, func(path string) bool {
		return w.Env.Withholds(path) && !unrecorded[path]
	})
	if err != nil {
		return fmt.Errorf("what its checkout holds at the start cannot be recorded: %w", err)
	}
	patches := git.SplitPatch(work.Start)
	for _, path := range slices.Sorted(maps.Keys(patches)) {
		// A setup may write a token into a settings file.
		if patch := string(patches[path]); justSetUp && w.Redact(patch) != patch {
			leftOut = append(leftOut, path)
			delete(patches, path)
		}
	}

	var said string
	if len(leftOut) > 0 {
		said = "kept out of commits: " + text.Some(change.Names(leftOut), 10)
	}
	patch := patches.Join()
	if len(patch) == 0 {
		return w.Note(ctx, publish.StartNote, said, change.Entry{}, nil)
	}
	entry := change.EntryOf(0, patch)
	return w.Note(ctx, publish.StartNote, said, entry, store.Blobs{engine.ContentsBlob(entry.Sum): patch})
}

func (w *worker) land(ctx context.Context, report string) error {
	if err := w.CheckAsCommitted(ctx, nil, false); err != nil {
		return err
	}
	done, err := publish.Deliver(ctx, w.delivery(ctx), report)
	if err != nil {
		return fmt.Errorf("the work is done, but is not yet in staging: %w", err)
	}
	if why := done.Shortfall(); why != "" {
		return &engine.Halt{Status: mission.Stuck, Reason: why}
	}
	if done.Commit == "" && done.Output > 0 || done.LeftOut() != "" {
		w.warn(fmt.Sprintf("mission %s delivered %s", w.ID, done.Summary()))
	}
	return w.Note(ctx, publish.DeliveredNote, done.Summary(), done, nil)
}

// DeliveredBranch returns the branch that a worker delivered, or "".
func DeliveredBranch(s *mission.State) string {
	var done publish.Delivered
	if json.Unmarshal(s.Notes[publish.DeliveredNote].Data, &done) != nil || done.Commit == "" {
		return ""
	}
	return done.Branch
}
