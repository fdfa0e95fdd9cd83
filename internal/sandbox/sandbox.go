// Package sandbox runs shell commands under the kernel's confinement.
//
// No command writes to the workspace. It works on a view, an overlay or a
// private copy, and what it changed there comes back as a change set.
// Start at Sandbox.Run. reach.go lists what a command can see, propose.go makes
// the set, and serve.go is the process that confines and starts it. home.go
// says which commands share a HOME, and lend.go what it has of the user's caches.
// withhold.go and covers.go keep secrets out, in the workspace and in git's folders.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"contenox/internal/blob"
	"contenox/internal/change"
	"contenox/internal/egress"
	"contenox/internal/workspace"
)

// Config is what one mission's commands may see and change.
type Config struct {
	// Workspace is absolute and resolved.
	Workspace string
	// StateDir is hidden from commands. Their HOME and scratch live under it.
	StateDir string
	// Mission, if set, is the id under which the HOME that RunAndKeep leaves outlasts the process.
	Mission string
	Limits  Limits
	// Tier is "", "auto", "namespaces", "bubblewrap", "landlock" or "external".
	Tier string
	// Readable names further paths to read, and PassEnv further variables to pass.
	Readable, PassEnv []string
	// Conceal names SQLite databases, by absolute path. They and the files that go
	// with them are never readable, even in the workspace.
	Conceal []string
	// WriteDir is the only folder that a writing call may change,
	// workspace-relative; empty means all. It need not exist.
	WriteDir string
	// Hidden reports whether the envelope withholds a file from reading.
	Hidden func(rel string) bool
	// StandIns says what commands see instead of those files. Without it, nothing.
	StandIns func(ctx context.Context, hidden []string) workspace.StandIns
	// Inventory tells when Hidden may answer otherwise, and what git's objects hold of those files.
	Inventory *workspace.Inventory
	// ReadOnly reports whether the envelope keeps a file from being written unasked.
	ReadOnly func(rel string) bool
	// Container gives the workspace a HOME and caches of its own, and nothing of
	// the user's git config. It needs a tier that is Isolated.
	Container bool
}

// Tier is the confinement that this machine gives.
type Tier struct {
	// Name is "none" when nothing works.
	Name  string   `json:"name"`
	Lacks []string `json:"lacks,omitempty"`
	// Improve says how to get a better tier.
	Improve string `json:"improve,omitempty"`
	// Isolated is set when the tier is fit for Config.Container.
	Isolated bool `json:"isolated"`
}

// Command is one shell call.
type Command struct {
	Line           string
	Write, Network bool
	// Hosts, if set, limits where a command with Network may connect.
	Hosts *Hosts
	// Blobs receives the contents that a writing call proposes, and holds those of Instead.
	Blobs *blob.Store
	// Instead shows a read-only call each of these files as its After, whatever the workspace has.
	Instead change.Set
	// OnlyLooks says that the line writes nothing, so a refusal in its output is only text that it found.
	OnlyLooks bool
	// Exact says that the exit code is a verdict. So no refused write may pass unseen,
	// no pipe may hide a failure, and the command gets a new HOME.
	Exact bool
	// BeforeWork says of an Exact command that no model has been at work yet, so later ones may use what it compiles.
	BeforeWork bool
	// Timeout of zero leaves the limit to the context.
	Timeout time.Duration
	// Approved is set when a person agreed to the call, also to running it unconfined.
	// It gets a new HOME, so that it does what they took it to do.
	Approved bool

	// setup is set by RunAndKeep.
	setup bool
	// once is set for a command that uses up its input.
	once bool
}

// Outcome is what a Command did.
type Outcome struct {
	// Output is stdout and stderr together, cut to a head and a tail.
	Output   string
	Exit     int
	TimedOut bool
	// Set is what a writing call changed. None of it is in the workspace yet.
	Set change.Set
	// Changed lists its files.
	Changed []string
	// Overtaken lists the files that someone else also changed while it ran. Set lacks those.
	Overtaken []string
	// Skipped is what it changed that no set can hold.
	Skipped workspace.Refusals
	// Discarded lists the changes of a read-only call.
	Discarded []string
	// Hint is set when the sandbox caused a failure, and says what to ask for.
	Hint string
	// Connections lists what a command with Network reached or was kept from. Run gives it along with an error too.
	Connections []egress.Connection

	// These are as in reply.
	noLinks bool
	passed  limit
}

// Sandbox confines the commands of one mission. They run one at a time.
type Sandbox struct {
	config Config

	mu      sync.Mutex
	tier    Tier
	overlay bool // the tier can put an overlay on this workspace
	helper  *helper
	scratch *scratch
	host    *host
	home    *home
	bounds  bounds
	mirror  *mirror
	// survey is what commands go by. latest may have been made since, while one ran.
	survey, latest *survey
	// hasFirstBuilds is set once a check before the work has left Go's build results.
	hasFirstBuilds bool
	// limitsHosts is set once it is known whether the tier can.
	limitsHosts *bool
	// removals are of spent layers, which no command should wait for.
	removals sync.WaitGroup

	// Tests set these, to run as on a lesser machine.
	noOverlay   bool
	oldLandlock int
}

// New does no I/O, so a mission without a shell call pays nothing.
func New(config Config) *Sandbox { return &Sandbox{config: config} }

// Unconfined says why the tier cannot enforce a command's limits, or is empty.
func (s *Sandbox) Unconfined(ctx context.Context) string {
	switch tier := s.Probe(ctx); {
	case tier.Name == none:
		return "no sandbox works on this machine, so the command would run with all of the user's access; " + tier.Improve
	case s.config.Container && !tier.Isolated:
		return fmt.Sprintf("the %s sandbox cannot give a command a root, processes and a network of its own; %s", tier.Name, tier.Improve)
	}
	return ""
}

// Run runs a command to its end. When ctx ends first, the error is the context's.
func (s *Sandbox) Run(ctx context.Context, c Command) (Outcome, error) {
	if why := s.Unconfined(ctx); ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	} else if why != "" && (!c.Approved || s.config.Container) {
		return Outcome{}, errors.New("the command was not run: " + why)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.prepare(); err != nil {
		return Outcome{}, err
	}
	outcome, err := s.runOnce(ctx, c)
	// Without the network, a command whose changes are dropped has done nothing.
	for range mostRepeats {
		exposed, ok := errors.AsType[*exposure](err)
		if !ok || c.Network || c.once {
			break
		}
		outcome, err = s.runOnce(ctx, c)
		outcome.Hint = strings.TrimSpace("This is a new run: " + exposed.Error() + ". " + outcome.Hint)
	}
	return outcome, err
}

const mostRepeats = 3

func (s *Sandbox) runOnce(ctx context.Context, c Command) (Outcome, error) {
	if err := s.resurvey(ctx); err != nil {
		return Outcome{}, err
	}
	return s.inHome(c, func() (Outcome, error) {
		outcome, tryCopy, err := s.attempt(ctx, c, s.firstView(c))
		if tryCopy {
			outcome, _, err = s.attempt(ctx, c, s.copyView)
		}
		_, exposed := errors.AsType[*exposure](err)
		if exposed {
			s.stopHelper() // Its namespaces hold shared memory.
		}
		if exposed || outcome.passed.isOfDisk() {
			err = errors.Join(err, s.freeDisk())
		}
		return outcome, err
	})
}

// firstView picks the cheapest view that may do. A call with network must not
// be repeated, so it never starts on the bare workspace.
func (s *Sandbox) firstView(c Command) func(context.Context, Command) (*view, error) {
	switch {
	case s.overlay:
		return s.overlayView
	case c.Write || c.Network || c.Exact || len(c.Instead) > 0 || s.tier.Name == external || s.tier.Name == none:
		return s.copyView
	case !c.OnlyLooks && s.survey != nil && len(s.survey.standIns.Contents) > 0:
		return s.copyView // The workspace itself can hide a file, but not show another.
	case !c.OnlyLooks && buildsInPlace(c.Line):
		return s.copyView
	case !s.mounts() && s.belowTop() && strings.Contains(c.Line, "git"):
		return s.copyView // Git has to list the folders above, and only the copy's may be listed.
	}
	return s.bareView
}

// view is the workspace as one command sees it.
type view struct {
	// rule puts it in the command's reach, at the folder where the command starts.
	rule rule
	// layer is the folder that receives the command's writes.
	layer string
	// changes lists them, each folder before what it holds. It looks into new
	// folders only for a writing call.
	changes func(Outcome) ([]trace, error)
	// hindered spots a failure that a private copy would not have had.
	hindered func(output string) bool
	release  func()
}

// attempt runs c on one view. If the view itself got in the way, nothing is
// kept and tryCopy is set.
func (s *Sandbox) attempt(ctx context.Context, c Command, open func(context.Context, Command) (*view, error)) (_ Outcome, tryCopy bool, _ error) {
	began := time.Now()
	v, err := open(ctx, c)
	if err != nil {
		return Outcome{}, false, fmt.Errorf("the sandbox could not set up its view of the workspace: %w", err)
	}
	defer v.release()
	if err := s.substitute(c, v); err != nil {
		return Outcome{}, false, fmt.Errorf("the sandbox could not set up its view of the workspace: %w", err)
	}
	outcome, err := s.executeWatched(ctx, c, v.rule)
	if err != nil {
		return outcome, false, err
	}
	if outcome.passed != "" {
		outcome.Hint = s.bounds.explain(outcome.passed)
		s.dropCargoBuilds() // Its edits were not read, and are not kept.
		return outcome, false, nil
	}
	// Exit 0 proves nothing here: a script goes on after a refused write.
	if !c.Network && !c.OnlyLooks && !outcome.TimedOut && v.hindered(outcome.Output) {
		return Outcome{}, true, nil
	}
	traces, err := v.changes(outcome)
	if err == nil && c.Write {
		err = s.propose(c, v.layer, traces, began, &outcome)
	}
	if err != nil {
		return outcome, false, fmt.Errorf("the command ran, but its changes could not be read, so none was kept: %w", err)
	}
	if !c.Write {
		outcome.Discarded = s.discarded(v.layer, traces)
		s.dropStaleBuilds(outcome.Discarded)
		outcome.Discarded = slices.DeleteFunc(outcome.Discarded, func(rel string) bool {
			_, substituted := c.Instead.Find(strings.TrimSuffix(rel, "/"))
			return substituted
		})
	}
	outcome.Hint = s.hint(c, outcome)
	return outcome, false, nil
}

// Close ends the helper and removes the commands' HOME and scratch files.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopHelper()
	s.removals.Wait()
	if s.scratch == nil {
		return nil
	}
	if s.mirror != nil {
		s.mirror.originals.Close()
		s.mirror.copies.Close()
	}
	err := s.scratch.close()
	s.scratch, s.survey, s.latest, s.mirror, s.hasFirstBuilds = nil, nil, nil, nil, false
	return err
}
