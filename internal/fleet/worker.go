package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"contenox/internal/disk"
	"contenox/internal/engine"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/store"
	"contenox/internal/text"
	"contenox/internal/wait"
)

// Worker runs the missions of some queues, each in a checkout of its own.
type Worker struct {
	// Engine's Hooks must be safe to run on a Spec that anyone may have written.
	Engine *engine.Engine
	Trust  Trust
	Queues []string
	// Jobs is how many missions of each queue run at once.
	Jobs int
	// Dir is where the checkouts are made.
	Dir string
	// Drain is how long running missions may go on once the worker is told to stop.
	Drain time.Duration
	Log   *slog.Logger

	engine  engine.Engine
	scratch string
	builder git.Builder
	// rebuilding bounds how many checkouts are being made, each with its pack in memory.
	rebuilding chan struct{}
	counts     counts
}

// A mission that makes no headway is tried maxTries times, with pauses that
// double from firstPause to longestPause: about half an hour in all.
const (
	maxTries     = 12
	firstPause   = time.Second
	longestPause = 10 * time.Minute
)

var errDrained = errors.New("its worker is shutting down, and has handed it back")

// Run works until ctx is cancelled. It then takes no more missions, lets those
// that run go on for Drain, and hands the rest back to the queue.
func (w *Worker) Run(ctx context.Context) error {
	_ = os.MkdirAll(w.Dir, 0o700) // what follows tells
	scratch, release, err := disk.Scratch(w.Dir, "contenox-worker-")
	if err != nil {
		return fmt.Errorf("cannot make a folder for checkouts: %w; name another with --dir", err)
	}
	defer func() { _ = release() }() // the next worker sweeps what is left
	w.engine, w.scratch, w.rebuilding = *w.Engine, scratch, make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	w.builder = git.Builder{Mirrors: w.engine.Mirrors(), Spares: filepath.Join(scratch, "spares")}
	w.engine.Kept = filepath.Join(scratch, "changes") // The store has all that must last.
	w.engine.Hooks = append(slices.Clone(w.engine.Hooks), Record(w.engine.Store), w.Trust.guard, catchUp)
	running, handBack := context.WithCancelCause(context.WithoutCancel(ctx))
	defer handBack(nil)
	defer context.AfterFunc(ctx, func() {
		w.counts.ready.Store(false)
		w.Log.Info("draining", "missions", w.counts.running.Load(), "for", w.Drain)
		time.AfterFunc(w.Drain, func() { handBack(errDrained) })
	})()
	return w.engine.Store.Serve(ctx, store.Shift{
		Queues: w.Queues, Jobs: w.Jobs, Log: slog.New(warningsOnly{w.Log.Handler()}),
		Work: func(id string) error { return w.work(running, id) },
		Started: func() {
			w.counts.ready.Store(ctx.Err() == nil)
			w.Log.Info("ready", "store", w.engine.Store.Name, "queues", w.Queues, "jobs", w.Jobs)
		},
	})
}

// warningsOnly spares the log the queue's routine.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// work runs a mission for one stretch, if it needs a worker and has none.
func (w *Worker) work(ctx context.Context, id string) error {
	lease, err := w.engine.Store.Take(context.WithoutCancel(ctx), id, w.Queues)
	if errors.Is(err, store.ErrNotDue) {
		return nil
	} else if err != nil {
		return err
	}
	w.counts.running.Add(1)
	defer w.counts.running.Add(-1)
	defer lease.Release(ctx) // or after a panic it would be renewed for ever
	state, log := lease.State, w.Log.With("mission", id)
	began, used := time.Now(), state.Usage
	err = w.stretch(ctx, lease, log)
	w.counts.spend(used, state.Usage)
	if err != nil {
		// The mission is still due, so it is requeued once its lease is free.
		log.Warn("lost", "error", err)
		return nil
	}
	w.counts.end(state.Status)
	log.Info(string(state.Status), "agent", state.Spec.Agent.Name, "took", time.Since(began).Round(time.Millisecond), "reason", text.Line(state.Reason, 300))
	return nil
}

// stretch takes a mission to its next ending. The error is for one that could not be recorded.
func (w *Worker) stretch(ctx context.Context, lease *store.Lease, log *slog.Logger) error {
	state := lease.State
	suspend := func(format string, args ...any) error {
		return w.engine.End(ctx, lease, mission.Ended{Status: mission.Suspended, Reason: fmt.Sprintf(format, args...)})
	}
	refuse := func(why error) error {
		lease.Again = nil
		host, _ := os.Hostname()
		return suspend("the worker on %s will not run it: %v", host, why)
	}
	if stop := context.Cause(lease.Held()); errors.Is(stop, store.ErrStopped) {
		return w.engine.End(ctx, lease, mission.Ended{Status: mission.Abandoned, Reason: stop.Error()})
	}
	if lease.Tries > maxTries {
		return suspend("workers have taken it %d times, and it made no headway", maxTries)
	}
	if err := w.admit(state); err != nil {
		return refuse(err)
	}
	lease.Again = func() (time.Duration, bool) {
		if ctx.Err() != nil || state.Status == mission.Suspended && state.Pause == mission.PausedAtAsk {
			return 0, true
		}
		return wait.Backoff(lease.Tries, firstPause, longestPause), lease.Tries < maxTries
	}

	top := filepath.Join(w.scratch, state.ID+"-"+mission.NewID())
	defer w.builder.Expire()
	defer func() { _ = w.builder.Discard(ctx, top) }() // what is left goes with the scratch folder
	defer func() { _ = os.RemoveAll(w.engine.Contents(ctx, state.ID).Dir) }()
	root, err := w.rebuild(ctx, state, top)
	if untrusted, ok := errors.AsType[refusal](err); ok {
		return refuse(untrusted.error)
	} else if err != nil {
		return suspend("its workspace could not be rebuilt: %v", err)
	}
	m, err := w.engine.Adopt(ctx, lease, root)
	if err != nil {
		return refuse(err)
	}
	m.Observer.Warn = func(message string) { log.Warn(message) }
	m.Observer.Waiting = func(ask mission.Ask) { log.Info("asks", "ask", ask.ID, "call", ask.Summary) }
	return run(ctx, m)
}

// run keeps the mission's time itself, since one that ran out of it is not retried.
func run(ctx context.Context, m *engine.Mission) error {
	if m.OnAsk != mission.Refuse {
		m.OnAsk = mission.Park
	}
	if m.Timeout > 0 {
		timedOut := engine.TimedOut(m.Timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, m.Timeout, timedOut)
		defer cancel()
		lease, again := m.Lease(), m.Lease().Again
		m.Timeout, lease.Again = 0, func() (time.Duration, bool) {
			after, ok := again()
			return after, ok && (m.State.Waiting() != nil || !errors.Is(context.Cause(ctx), timedOut))
		}
	}
	_, err := m.Run(ctx)
	return err
}

// admit says why this worker will not run a mission, and else fits its Spec to this machine.
func (w *Worker) admit(state *mission.State) error {
	if err := CanMove(state); err != nil {
		return err
	}
	return w.Trust.narrow(state.Spec)
}

// refusal is an error that no retry mends.
type refusal struct{ error }

// rebuild makes in top the mission's checkout as it was at the start, and returns its workspace.
func (w *Worker) rebuild(ctx context.Context, state *mission.State, top string) (string, error) {
	yield := sync.OnceFunc(func() { <-w.rebuilding })
	select {
	case w.rebuilding <- struct{}{}:
		defer yield()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	s, err := load(ctx, w.engine.Store, state.ID, blobs)
	if err != nil {
		return "", err
	}
	if err := s.Check(); err != nil {
		return "", refusal{err}
	}
	if s.Remote != "" {
		yield() // a slow remote must not hold up the missions of other repositories
		if s.Remote, err = w.Trust.Repository(s.Remote); err != nil {
			return "", refusal{err}
		}
	}
	// A remote that stalls must not hold the mission for ever.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	if _, err := w.builder.Build(ctx, top, *s); err != nil {
		return "", err
	}
	root, err := s.Folder(top)
	if err != nil {
		return "", refusal{err}
	}
	return root, nil
}

// catchUp is the hook that gives a rebuilt checkout the mission's own changes. They come
// after its setup, which has the network and so must run nothing that the model wrote.
func catchUp(_ context.Context, m *engine.Mission) (*engine.Extension, error) {
	return &engine.Extension{Ready: func(ctx context.Context) error {
		if err := restore(ctx, finished(m.State, m.Contents(ctx)), m.Env.Workspace); err != nil {
			return fmt.Errorf("its workspace could not be rebuilt: %w", err)
		}
		return nil
	}}, nil
}
