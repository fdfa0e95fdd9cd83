package sandbox

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"contenox/internal/disk"
)

// resurvey brings the survey that commands go by up to date.
func (s *Sandbox) resurvey(ctx context.Context) error {
	if inventory := s.config.Inventory; inventory != nil {
		inventory.Watch()
		defer inventory.Vanished() // No command can see those.
	}
	if err := s.look(ctx); err != nil {
		return err
	}
	old, found := s.survey, s.latest
	s.survey = found
	if old == nil || old == found {
		return nil
	}
	if maps.Equal(old.hidden, found.hidden) && slices.Equal(old.gitFolders, found.gitFolders) &&
		maps.EqualFunc(old.standIns.Contents, found.standIns.Contents, bytes.Equal) &&
		s.gitDirIn(old) == s.gitDirIn(found) {
		found.masked = old.masked
		return nil
	}
	if s.mirror != nil {
		s.mirror.root = nil
	}
	masks := s.scratch.path("masks")
	return errors.Join(disk.RemoveTree(masks), os.Mkdir(masks, 0o700))
}

// look makes a new latest survey, unless the same files are withheld and git's folders are as they were.
func (s *Sandbox) look(ctx context.Context) error {
	revision := 0
	if s.config.Inventory != nil {
		var err error
		if revision, err = s.config.Inventory.Refresh(ctx); err != nil {
			return err
		}
	}
	if s.latest != nil && s.latest.revision == revision && s.latest.gitIsStill() {
		return nil
	}
	found := s.surveyWorkspace(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	found.revision, s.latest = revision, found
	return nil
}

// withhold hides the files that the envelope withholds, but for those that may be seen.
func (s *Sandbox) withhold(ctx context.Context, found *survey, withheld []string) {
	if s.config.StandIns != nil {
		found.standIns = s.config.StandIns(ctx, withheld)
	}
	for _, rel := range withheld {
		if !slices.Contains(found.standIns.Open, rel) {
			found.hidden[rel] = true
			found.guard(filepath.Join(s.config.Workspace, rel), s.mounts() && !s.overlay)
		}
	}
}

// guard notes a path that has a secret. A mount on it is lost when it is replaced from outside.
func (found *survey) guard(path string, byMount bool) {
	found.guarded[path] = nil
	if byMount {
		found.guarded[path], _ = os.Lstat(path) // What has gone needs no mount.
	}
}

// writeStandIn gives it the time and mode of the original, by which git can take it for unchanged.
func writeStandIn(name string, contents []byte, original string) error {
	info, err := os.Stat(original)
	if err != nil {
		return os.WriteFile(name, contents, 0o600)
	}
	return errors.Join(os.WriteFile(name, contents, info.Mode().Perm()), os.Chtimes(name, time.Time{}, info.ModTime()))
}

// absent reports whether a view has nothing at all in the place of a file.
func (found *survey) absent(rel string) bool {
	return found.hidden[rel] && found.standIns.Contents[rel] == nil
}

// The kernel hides what is known when a command starts. A secret that someone
// makes later is within its reach, so nothing of that command may be kept.

// exposure is the error of such a command.
type exposure struct{ path string }

func (e *exposure) Error() string {
	return e.path + " came to hold a secret while the command ran, so its output and changes were discarded, " +
		"and $HOME and $TMPDIR emptied"
}

// lookInterval is how soon a running command is stopped, and a new folder is watched.
const lookInterval = 20 * time.Millisecond

// executeWatched is execute, but fails with an *exposure if the command could have read a secret.
func (s *Sandbox) executeWatched(ctx context.Context, c Command, workspace rule) (Outcome, error) {
	if s.config.Inventory == nil || s.tier.Name == external || s.tier.Name == none {
		return s.execute(ctx, c, workspace)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var watching sync.WaitGroup
	var exposed error
	watching.Go(func() {
		defer stop()
		for pause := lookInterval; exposed == nil; {
			select {
			case <-running.Done():
				return
			case <-time.After(pause):
			}
			began := time.Now()
			s.config.Inventory.Expire()
			exposed = s.findExposure(ctx)
			pause = max(lookInterval, 20*time.Since(began))
		}
	})
	outcome, err := s.execute(running, c, workspace)
	stop()
	watching.Wait()
	if exposed == nil {
		s.config.Inventory.Recheck()
		exposed = s.findExposure(ctx)
	}
	if exposed != nil {
		return Outcome{Connections: outcome.Connections}, exposed
	}
	return outcome, err
}

func (s *Sandbox) findExposure(ctx context.Context) error {
	if err := s.look(ctx); err != nil {
		return err
	}
	for _, rel := range s.config.Inventory.Vanished() {
		mounted, known := s.survey.guarded[filepath.Join(s.config.Workspace, rel)]
		if !known || mounted != nil {
			return &exposure{rel}
		}
	}
	if s.latest == s.survey {
		return nil
	}
	for path, now := range s.latest.guarded {
		then, known := s.survey.guarded[path]
		if known && (now == nil || then != nil && os.SameFile(then, now)) || s.mounts() && s.survey.lendsOver(path) {
			continue
		}
		if rel, inside := disk.Relative(s.config.Workspace, path); inside {
			path = rel
		}
		return &exposure{path}
	}
	return nil
}
