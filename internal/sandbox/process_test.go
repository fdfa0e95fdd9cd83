package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"contenox/internal/disk"
	"contenox/internal/gittest"

	"pgregory.net/rapid"
)

// pipe makes a named pipe that commands know as ~/name, so a test can wait on them.
func (f *fixture) pipe(name string) string {
	f.succeeds(reading("mkfifo ~/" + name))
	return filepath.Join(f.box.scratch.home, name)
}

// holder leaves a process that has escaped its parent and, where it can, its
// session. It holds the pipe open for as long as it lives.
const holder = `exec 3>~/alive; ($(command -v setsid) sleep 600 >/dev/null 2>&1 &); echo >&3; `

// watch waits for the holder to start, calls end, and waits for it to die.
func watch(t *testing.T, pipe string, end func()) {
	alive, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = alive.Close() }()
	if _, err := alive.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	end()
	_ = alive.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(alive); err != nil {
		t.Fatalf("a process lives on: %v", err)
	}
}

// inBackground runs a command, and returns the function that waits for it.
func (f *fixture) inBackground(ctx context.Context, c Command) func() (Outcome, error) {
	var outcome Outcome
	done := make(chan error)
	go func() {
		var err error
		outcome, err = f.box.Run(ctx, c)
		done <- err
	}()
	return func() (Outcome, error) {
		err := <-done
		return outcome, err
	}
}

func TestNothingOutlivesItsCall(t *testing.T) {
	atEachTier(t, func(t *testing.T, f *fixture) {
		pipe := f.pipe("alive")

		wait := f.inBackground(t.Context(), reading(holder+"echo done"))
		watch(t, pipe, func() {})
		if outcome, err := wait(); err != nil || outcome.Output != "done\n" {
			t.Errorf("a call that ends: %+v, %v", outcome, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		wait = f.inBackground(ctx, writing("echo half > half.txt; "+holder+"sleep 600"))
		watch(t, pipe, cancel)
		if _, err := wait(); !errors.Is(err, context.Canceled) || exists(f.Path("half.txt")) {
			t.Errorf("a cancelled call: %v, kept its file: %t", err, exists(f.Path("half.txt")))
		}
		f.succeeds(writing("test ! -e half.txt"))

		if outcome := f.do(Command{Line: "sleep 600 & sleep 600", Timeout: 20 * time.Millisecond}); !outcome.TimedOut || outcome.Exit == 0 {
			t.Errorf("a call that takes too long: %+v", outcome)
		}

		runner := exec.Command(f.box.host.self, f.Dir, f.config.StateDir, "mkfifo ~/alive", holder+"sleep 600")
		runner.Env = append(os.Environ(), "SANDBOX_TEST_RUNNER="+f.setup.tier)
		said, err := runner.StdoutPipe()
		f.Must(err)
		f.Must(runner.Start())
		var home string
		_, err = fmt.Fscan(said, &home)
		f.Must(err)
		watch(t, home+"/alive", func() { f.Must(runner.Process.Signal(syscall.SIGKILL)) })
		_ = runner.Wait()
	}, setup{tier: external})
}

func TestOutputAndExit(t *testing.T) {
	f := newFixture(t, setups()[0])
	for line, want := range map[string]Outcome{
		"echo out; echo err >/dev/stderr; exit 3": {Output: "out\nerr\n", Exit: 3},
		"cat; kill -TERM $$":                      {Exit: 143},
		`printf 'caf\xe9'`:                        {Output: "caf\ufffd"},
		"yes | head -1; pwd":                      {Output: "y\n" + f.Dir + "\n"},
	} {
		if got := f.do(reading(line)); got.Output != want.Output || got.Exit != want.Exit || got.Hint != "" {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
	flood := f.succeeds(reading("echo first; yes | head -c 20000000; echo last"), "first\n", "last\n", "bytes of output left out")
	if len(flood.Output) > 2*keptOutput+100 {
		t.Errorf("kept %d bytes", len(flood.Output))
	}
}

func TestHeadAndTailAccountsForEveryByte(t *testing.T) {
	all := make([]byte, 5*keptOutput)
	for i := range all {
		all[i] = byte(i % 251)
	}
	rapid.Check(t, func(t *rapid.T) {
		in := all[:max(0, rapid.IntRange(0, 4).Draw(t, "blocks")*keptOutput+rapid.IntRange(-2, 2).Draw(t, "off"))]
		want := in
		if skipped := len(in) - 2*keptOutput; skipped > 0 {
			want = fmt.Appendf(nil, "%s\n[%d bytes of output left out]\n%s", in[:keptOutput], skipped, in[len(in)-keptOutput:])
		}
		if !bytes.Equal(headAndTail(bytes.NewReader(in)), want) {
			t.Fatalf("wrong for %d bytes", len(in))
		}
	})
}

func TestUnconfinedCallNeedsApproval(t *testing.T) {
	f := newFixture(t, setup{})
	f.config.Tier = "jail"
	box := New(f.config)
	defer func() { f.Must(box.Close()) }()
	c := writing("echo x > made.txt")
	if _, err := box.Run(t.Context(), c); err == nil || !strings.Contains(box.Unconfined(t.Context()), "no sandbox works") || exists(f.Path("made.txt")) {
		t.Fatalf("ran unconfined and unasked: %v", err)
	}
	c.Approved = true
	if outcome, err := box.Run(t.Context(), c); err != nil || fmt.Sprint(outcome.Changed) != "[made.txt]" {
		t.Fatalf("approved: %+v, %v", outcome, err)
	}
}

func TestContainer(t *testing.T) {
	atEachTier(t, func(t *testing.T, f *fixture) {
		guardFixture(t, f)
		f.config.Container = true
		if f.box = f.open(f.config); !f.box.Probe(t.Context()).Isolated {
			if _, err := f.box.Run(t.Context(), Command{Line: "true", Approved: true}); err == nil {
				t.Error("a container ran without isolation")
			}
			return
		}
		f.succeeds(Command{setup: true, Line: "mkdir -p ~/.local/bin && echo tool > ~/.local/bin/installed && ! git config --list | grep Tester"})
		f.Must(f.box.Close())
		f.box = nil
		f.succeeds(reading("cat ~/.local/bin/installed"), "tool")

		other := newFixture(t, f.setup)
		other.config.StateDir, other.config.Container = f.config.StateDir, true
		other.succeeds(reading("test ! -e ~/.local/bin/installed"))
	})
}

func TestSettingsWidenWhatIsRead(t *testing.T) {
	atEachTier(t, func(t *testing.T, f *fixture) {
		home := guardFixture(t, f)
		home.Write("data/table.csv", "rows", "other/table.csv", "rows")
		t.Setenv("WANTED", "passed")
		f.config.Readable, f.config.PassEnv = []string{"~/data", "~/", f.config.StateDir}, []string{"WANTED"}
		f.succeeds(reading("cat "+home.Path("data/table.csv")+"; echo $WANTED"), "rows", "passed")
		for _, file := range []string{home.Path("other/table.csv"), f.config.StateDir + "/state.db"} {
			if outcome := f.do(reading("cat " + file)); outcome.Exit == 0 {
				t.Errorf("%s: %+v", file, outcome)
			}
		}
	})
}

func TestCloseSweepsWhatOthersLeft(t *testing.T) {
	f := newFixture(t, setups()[0])
	gone, live := f.config, f.open(f.config)
	gone.Workspace = disk.Resolved(t.TempDir())
	finished := f.open(gone)
	oldHome := finished.scratch.lasting
	f.Must(errors.Join(finished.Close(), os.Remove(gone.Workspace)))
	crashed := filepath.Join(filepath.Dir(live.scratch.dir), "crashed")
	gittest.At(t, crashed).Write("owner", "")
	last := f.open(f.config)
	for _, dir := range []string{oldHome, live.scratch.dir, live.scratch.lasting} {
		f.Must(os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
	}
	own := last.scratch.dir
	f.Must(last.Close())
	for dir, want := range map[string]bool{own: false, oldHome: false, crashed: false, live.scratch.dir: true, live.scratch.lasting: true} {
		if exists(dir) != want {
			t.Errorf("%s exists: %t", dir, !want)
		}
	}
}
