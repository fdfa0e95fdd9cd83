package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"contenox/internal/engine"
	"contenox/internal/store"
	"contenox/internal/text"
)

// Skip marks steps as not to be done, which frees those that need them.
func Skip(ctx context.Context, e *engine.Engine, id string, numbers []int) error {
	return changeSteps(ctx, e, id, numbers, func(step *store.Step) error {
		if step.Status() == store.StepCompleted {
			return fmt.Errorf("step %d is completed, so there is nothing to skip", step.N)
		}
		if step.Skipped = true; step.Attempt.Status == "" || !step.Attempt.Status.Final() {
			step.Attempt = store.Attempt{}
		}
		return nil
	})
}

// Retry makes steps pending again. The next attempt at one that failed is told why.
func Retry(ctx context.Context, e *engine.Engine, id string, numbers []int) error {
	return changeSteps(ctx, e, id, numbers, func(step *store.Step) error {
		step.Skipped = false
		return reset(ctx, e.Store, step)
	})
}

// Delete deletes a plan that has no running step. Its missions stay on record.
func Delete(ctx context.Context, e *engine.Engine, id string) error {
	return change(ctx, e, id, func(p *store.Plan) error {
		p.Steps = nil
		return nil
	})
}

// maxFailure bounds each part of what an attempt is told of the one before.
const maxFailure = 3000

func reset(ctx context.Context, s *store.Store, step *store.Step) error {
	last := step.Attempt
	if step.Broken != "" {
		step.Attempt, step.LastFailure, step.Broken, step.Begun = store.Attempt{}, step.Broken, "", true
		return nil
	}
	if step.Attempt = (store.Attempt{}); last.Status.Done() {
		step.LastFailure = ""
	}
	if step.Begun = step.Begun || len(last.Changed) > 0; last.Reason == "" {
		return nil
	}
	step.LastFailure = last.Reason
	if last.Report != "" {
		step.LastFailure += "\nIts report: " + text.Head(last.Report, maxFailure)
	}
	if len(last.Changed) > 0 {
		step.LastFailure += "\nIt changed: " + text.Some(last.Changed, 20)
	}
	state, _, err := s.Load(ctx, last.Mission)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if state.Denial != "" {
		step.LastFailure += "\nIt was denied: " + state.Denial
	}
	// A check that the attempt has made to pass, by editing its tests, says nothing.
	step.Begun = (step.Begun || state.FailedFirst()) && !state.NeedsTestEdits
	for _, check := range state.Checks {
		if !check.Passed && check.Output != "" {
			step.LastFailure += "\nThe check printed:\n" + text.Tail(check.Output, maxFailure)
		}
	}
	return nil
}

func changeSteps(ctx context.Context, e *engine.Engine, id string, numbers []int, apply func(*store.Step) error) error {
	return change(ctx, e, id, func(p *store.Plan) error {
		for _, n := range numbers {
			step := p.Step(n)
			if step == nil {
				return fmt.Errorf("plan %s has no step %d; see `contenox plan show`", p.ID, n)
			}
			if err := apply(step); err != nil {
				return err
			}
		}
		return nil
	})
}

// change applies a change to the plan as it is now, again if another process
// wrote first, and deletes a plan that is left without steps. It refuses to take
// a running mission from its step, and stops a suspended one that it takes.
func change(ctx context.Context, e *engine.Engine, id string, apply func(*store.Plan) error) error {
	for {
		p, err := e.Store.Plan(ctx, id)
		if err != nil {
			return err
		}
		var dropped []store.Step
		for _, step := range p.Steps {
			if status := step.Status(); step.Attempt.Mission != "" && (status == store.StepPending || status == store.StepRunning) {
				dropped = append(dropped, *step)
			}
		}
		if err := apply(p); err != nil {
			return err
		}
		dropped = slices.DeleteFunc(dropped, func(old store.Step) bool {
			now := p.Step(old.N)
			return now != nil && now.Attempt.Mission == old.Attempt.Mission
		})
		for _, step := range dropped {
			if step.Status() == store.StepRunning {
				return errRunning(&step)
			}
		}
		save := e.Store.SavePlan
		if len(p.Steps) == 0 {
			save = e.Store.DeletePlan
		}
		if err = save(ctx, p); errors.Is(err, store.ErrPlanChanged) {
			continue
		}
		for _, step := range dropped {
			if err == nil {
				// One that is only claimed has no mission to stop, and stops itself should it begin.
				if err = e.Stop(ctx, step.Attempt.Mission); errors.Is(err, store.ErrNotFound) {
					err = nil
				}
			}
		}
		return err
	}
}

func errRunning(step *store.Step) error {
	return fmt.Errorf("step %d is running; wait for it, or end it with `contenox mission stop %s`", step.N, step.Attempt.Mission)
}
