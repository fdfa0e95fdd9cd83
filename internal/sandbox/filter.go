package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"contenox/internal/config"
	"contenox/internal/disk"
	"contenox/internal/git"
	"contenox/internal/policy"
	"contenox/internal/text"
	"contenox/internal/workspace"
)

// A git filter is the user's choice, but what it runs or imports may be an
// agent's work, and what it prints goes into diffs and commits. So the runner's
// git starts this program in its place, which runs it as a read-only command.

// filterSandbox is what a mission tells the program that stands in for a filter.
type filterSandbox struct {
	Workspace, StateDir, Tier string
	Readable, Conceal         []string
	Envelope                  policy.Frozen
}

// ConfineFilters has the git calls under ctx hide from filters what this sandbox and envelope hide from commands.
func (s *Sandbox) ConfineFilters(ctx context.Context, envelope policy.Frozen) context.Context {
	c := s.config
	return git.WithFilterSandbox(ctx, func() string {
		described := filterSandbox{c.Workspace, c.StateDir, c.Tier, c.Readable, c.Conceal, envelope}
		data, _ := json.Marshal(described) // It holds only text.
		return string(data)
	})
}

// InitFilters follows Init in main. It returns at once, unless git started this process as a filter.
func InitFilters() {
	git.FilterProgram = os.Executable
	if len(os.Args) < 3 || os.Args[1] != git.FilterMode {
		return
	}
	line := os.Args[2]
	if len(os.Args) > 3 {
		line = strings.NewReplacer("%%", "%", "%f", text.ShellWord(os.Args[3])).Replace(line)
	}
	if err := serveFilter(context.Background(), line); err != nil {
		fmt.Fprintf(os.Stderr, "contenox runs the git filter `%s` in the sandbox, where %v\n", text.Line(line, 200), err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveFilter(ctx context.Context, line string) (err error) {
	top, err := disk.Real(".") // Git starts a filter at the top of the checkout.
	if err != nil {
		return err
	}
	described, err := describedSandbox(top)
	if err != nil {
		return err
	}
	envelope, err := policy.Load(described.Envelope)
	if err != nil {
		return err
	}
	files, err := workspace.Open(described.Workspace)
	if err != nil {
		return err
	}
	inventory := files.Inventory(envelope)
	if err := os.Setenv("PATH", cmp.Or(os.Getenv(git.FilterPathVariable), os.Getenv("PATH"))); err != nil {
		return err
	}
	s := New(Config{
		Workspace: top, StateDir: described.StateDir, Tier: described.Tier,
		Readable: described.Readable, Conceal: described.Conceal, Inventory: inventory,
		Hidden: func(rel string) bool {
			if inner, inside := disk.Relative(files.Root, filepath.Join(top, rel)); inside {
				return inventory.Withholds(inner)
			}
			return envelope.MayWithholdName(rel)
		},
	})
	defer func() { err = errors.Join(err, s.Close(), files.Close()) }()
	return s.filter(ctx, line, os.Stdin, os.Stdout)
}

// describedSandbox returns the mission's sandbox or, for a git call outside any mission, the one that the settings give.
func describedSandbox(top string) (described filterSandbox, err error) {
	if data := os.Getenv(git.FilterVariable); data != "" {
		err = json.Unmarshal([]byte(data), &described)
		return described, err
	}
	home, err := config.Home()
	if err != nil {
		return described, err
	}
	settings, err := config.Load(home, top)
	if err != nil {
		return described, err
	}
	envelope, err := policy.Find("default", nil)
	return filterSandbox{top, home, settings.Get("sandbox"), settings.List("sandbox-readable"), nil, envelope}, err
}

// filter runs a read-only command between in and out. They are joined to it by
// two named pipes, which its shell opens before any of its own code runs.
func (s *Sandbox) filter(ctx context.Context, line string, in io.Reader, out io.Writer) error {
	if why := s.Unconfined(ctx); why != "" {
		return errors.New("it cannot run: " + why)
	}
	if err := s.prepare(); err != nil {
		return err
	}
	input, output := s.scratch.path("tmp", "filter-input"), s.scratch.path("tmp", "filter-output")
	if err := errors.Join(syscall.Mkfifo(input, 0o600), syscall.Mkfifo(output, 0o600)); err != nil {
		return err
	}
	go func() {
		// A filter need not read all of its input, so no error here is a failure.
		if pipe, err := os.OpenFile(input, os.O_WRONLY|syscall.O_NOFOLLOW, 0); err == nil {
			_, _ = io.Copy(pipe, in)
			_ = pipe.Close()
		}
	}()
	relayed := make(chan error, 1)
	go func() {
		pipe, err := os.OpenFile(output, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
		if err == nil {
			_, err = io.Copy(out, pipe)
			err = errors.Join(err, pipe.Close())
		}
		relayed <- err
	}()
	// The input can be read only once, so the command is never tried again on another view.
	joined := `exec <"$TMPDIR/filter-input" >"$TMPDIR/filter-output" || exit; ` + line
	outcome, err := s.Run(ctx, Command{Line: joined, OnlyLooks: true, once: true})
	if err != nil {
		return err
	}
	if outcome.Exit != 0 {
		return fmt.Errorf("it exited with %d: %s\nIf it needs a file from outside the checkout, name that in the "+
			"setting sandbox-readable", outcome.Exit, text.Tail(strings.TrimSpace(outcome.Output), 1000))
	}
	return <-relayed
}
