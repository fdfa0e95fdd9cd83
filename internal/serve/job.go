package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"contenox/internal/agent"
	"contenox/internal/engine"
	"contenox/internal/forge"
	"contenox/internal/mission"
	"contenox/internal/store"
	"contenox/internal/swarm"
	"contenox/internal/wait"
)

// record is a trigger's Data. It holds only what neither the mission nor the forge can tell after a crash.
type record struct {
	event
	// Mission is the trigger's own id, unless the machine that ran that one has gone.
	Mission string `json:"mission,omitempty"`
	// Staging names where the mission's work goes.
	Staging string `json:"staging,omitempty"`
	// Into is the branch that the work is proposed to, and Branch the one that carries it.
	Into   string `json:"into,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Opened is set when Topic is an issue that was opened to report in.
	Opened bool `json:"opened,omitempty"`
	// Said is a digest of the status comment.
	Said string `json:"said,omitempty"`
	// Setbacks counts the tries that failed, and Trouble says why the mission was given up.
	Setbacks int    `json:"setbacks,omitempty"`
	Trouble  string `json:"trouble,omitempty"`
}

// maxSetbacks is how often an event is tried before it is given up. With the pauses between, that is about an hour.
const maxSetbacks = 14

// job takes one trigger to its end. Each step looks at how things stand, so it can be killed anywhere.
type job struct {
	*Server
	record
	trigger store.Trigger
	// failed is set when the job ends with neither a request nor an answer.
	failed bool
}

func (s *Server) takeJob(ctx context.Context, id string) (*job, error) {
	trigger, err := s.store.TakeTrigger(ctx, id, s.site)
	if err != nil {
		return nil, err
	}
	j := &job{Server: s, trigger: trigger}
	return j, j.load()
}

func (j *job) load() error { return json.Unmarshal(j.trigger.Data, &j.record) }

func (j *job) save(ctx context.Context, absorbed ...string) (err error) {
	if j.trigger.Data, err = json.Marshal(j.record); err != nil {
		return err
	}
	return j.store.SaveTrigger(ctx, j.trigger, absorbed...)
}

func (j *job) finish(ctx context.Context) error {
	j.trigger.Done, j.Words, j.Files = true, "", nil
	err := j.save(ctx)
	j.trigger.Done = err == nil
	return err
}

// refusal is a reason why no mission will start, which no retry mends.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// errMoot is for an event that has been overtaken, so that there is nothing to do or to say.
var errMoot = errors.New("nothing is left to do")

// run returns nil once the trigger is done, or its mission waits for a person.
func (j *job) run(ctx context.Context) error {
	err := j.advance(ctx)
	_, refused := errors.AsType[refusal](err)
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, store.ErrOvertaken):
		return err
	case errors.Is(err, errMoot):
		return j.finish(ctx)
	case refused:
		return j.end(ctx, j.notStarted(err.Error()))
	}
	j.Setbacks++
	if saveErr := j.save(ctx); saveErr != nil {
		return errors.Join(err, saveErr)
	}
	if j.Setbacks < maxSetbacks {
		_ = j.tell(ctx, j.delayed(err.Error())) // the forge may be the trouble
		return err
	}
	// While the forge cannot be told, nothing is given up.
	if tellErr := j.end(ctx, j.givenUp(err.Error())); tellErr != nil {
		return errors.Join(err, tellErr)
	}
	if stopErr := j.Gatekeeper.Engine.Stop(ctx, j.Mission); !errors.Is(stopErr, store.ErrNotFound) {
		return stopErr
	}
	return nil
}

func (j *job) advance(ctx context.Context) error {
	if j.Mission == "" {
		if err := j.absorb(ctx); err != nil {
			return err
		}
	}
	ranHere := false
	for range wait.Tries(ctx, wait.Forever) {
		row, err := j.store.Mission(ctx, j.Mission)
		switch {
		case errors.Is(err, store.ErrNotFound):
			err, ranHere = j.start(ctx), true
		case err != nil:
		case row.Status.Final():
			err = j.conclude(ctx)
		case j.Staging != j.staging:
			err = j.startAfresh(ctx)
		case row.Status == mission.Open && j.store.Shared():
			err = j.tell(ctx, j.working())
		default:
			var waits bool
			if waits, err = j.goOn(ctx, ranHere); waits {
				return err
			}
			ranHere = true
		}
		if err != nil || j.trigger.Done {
			return err
		}
	}
	return context.Cause(ctx)
}

// absorb makes one mission of this trigger and those like it that wait behind it: all the
// comments of a review are answered together, and only a request's newest commit is looked at.
func (j *job) absorb(ctx context.Context) error {
	j.Mission = j.trigger.ID
	if j.Kind != onFeedback && j.Kind != agent.OnPullRequest {
		return j.save(ctx)
	}
	open, err := j.store.OpenTriggers(ctx, j.repo)
	if err != nil {
		return err
	}
	var absorbed []string
	for _, t := range open {
		var later event
		if t.Lane != j.trigger.Lane || t.ID == j.trigger.ID || json.Unmarshal(t.Data, &later) != nil {
			continue
		}
		if later.Kind == j.Kind && later.Agent == j.Agent {
			absorbed = append(absorbed, t.ID)
			j.Words = strings.TrimSpace(j.Words + "\n\n" + later.Words)
			j.Files = append(j.Files, later.Files...)
		}
	}
	return j.save(ctx, absorbed...)
}

// start makes the mission. On SQLite it also runs it, until it ends or is suspended.
func (j *job) start(ctx context.Context) error {
	order, err := j.prepare(ctx)
	if forge.HasStatus(err, http.StatusNotFound, http.StatusGone) {
		return errMoot // the issue was deleted
	}
	if err != nil {
		return err
	}
	j.Staging = j.staging
	if err := j.save(ctx); err != nil {
		return err
	}
	j.logf("mission %s: %s starts on %s", j.Mission, j.Agent, j.cause())
	if err := j.tell(ctx, j.working()); err != nil {
		return err
	}
	return j.work(ctx, order)
}

// startAfresh replaces a mission whose work is in the staging of a machine that has gone.
func (j *job) startAfresh(ctx context.Context) error {
	if err := j.Gatekeeper.Engine.Stop(ctx, j.Mission); err != nil {
		return err
	}
	j.logf("mission %s was left by a machine that has gone, and another takes its place", j.Mission)
	j.Mission = digest(j.Mission, j.staging)
	return j.save(ctx)
}

// goOn deals with a mission that has not ended. It reports whether that waits for a person.
func (j *job) goOn(ctx context.Context, ranHere bool) (waits bool, err error) {
	row, err := j.store.Mission(ctx, j.Mission)
	if err != nil {
		return false, err
	}
	state, _, err := j.store.Load(ctx, j.Mission)
	if err != nil || state.Seq != row.Seq || state.Status.Final() {
		return false, err
	}
	outcome := j.Runner.Outcome(ctx, state)
	switch {
	case outcome.Waiting != nil:
		return true, j.tell(ctx, j.waiting(*outcome.Waiting))
	case row.Running || row.Scheduled && outcome.KeptAnswer != "":
		return false, j.tell(ctx, j.working())
	case row.Scheduled:
		return false, j.tell(ctx, j.delayed(state.Reason))
	case outcome.KeptAnswer != "" && j.store.Shared():
		return false, j.store.Enqueue(ctx, j.Mission)
	case j.store.Shared() || state.Pause == mission.PausedByTimeout:
		return false, j.giveUp(ctx, state.Reason)
	case ranHere && (outcome.KeptAnswer == "" || state.Pause != mission.PausedAtAsk):
		return false, errors.New(state.Reason)
	}
	if err := j.tell(ctx, j.working()); err != nil {
		return false, err
	}
	return false, j.work(ctx, Order{ID: j.Mission, Resume: true})
}

// giveUp stops a mission that is suspended, and that nothing is going to resume.
func (j *job) giveUp(ctx context.Context, why string) error {
	j.Trouble = why
	if err := j.save(ctx); err != nil {
		return err
	}
	return j.Gatekeeper.Engine.Stop(ctx, j.Mission)
}

// conclude takes what a mission has ended with to the forge.
func (j *job) conclude(ctx context.Context) error {
	state, _, err := j.store.Load(ctx, j.Mission)
	if err != nil {
		return err
	}
	outcome := j.Runner.Outcome(ctx, state)
	switch {
	case !state.Status.Done():
		swarm.Sweep(ctx, j.Gatekeeper.Engine, j.Log)
		return j.end(ctx, j.unfinished(outcome))
	case swarm.DeliveredBranch(state) == "":
		return j.answer(ctx, outcome)
	}
	verdict, err := j.propose(ctx, state)
	if errors.Is(err, swarm.ErrNoBranch) && j.Staging != j.staging {
		return j.startAfresh(ctx)
	}
	if err != nil {
		return err
	}
	return j.end(ctx, j.judged(outcome, verdict))
}

// propose has the gatekeeper judge the mission's branch, by the checks that the base gives its agent.
func (j *job) propose(ctx context.Context, state *mission.State) (store.Verdict, error) {
	base, err := j.currentBase(ctx, time.Minute)
	if err != nil {
		return store.Verdict{}, err
	}
	terms := swarm.Terms{Into: j.Into}
	if declared, err := base.catalog.Agent(j.Agent); err == nil {
		terms.Checks, terms.AllowTestEdits = engine.NewBrief(declared, "").Landing.Checks, declared.AllowTestEdits
	}
	// The store has the approval, so it is more than the branch's word.
	if n := len(state.Checks); n > 0 && state.Rulings[state.Checks[n-1].Tests.Digest].Decision == mission.Approved {
		terms.AllowTestEdits = true
	}
	if j.Staging == j.staging {
		verdict, err := j.Gatekeeper.Judge(ctx, j.Branch, terms)
		if !errors.Is(err, swarm.ErrNoBranch) {
			return verdict, err
		}
	}
	// It may have been judged on another machine, or have been merged since.
	verdicts, err := j.store.Verdicts(ctx, j.Gatekeeper.Repo)
	if err != nil {
		return store.Verdict{}, err
	}
	for _, v := range verdicts {
		if v.Branch == j.Branch && v.At.After(state.Began) && v.Outcome != swarm.Failed && v.Outcome != swarm.Moved {
			return v, nil
		}
	}
	return store.Verdict{}, swarm.ErrNoBranch
}
