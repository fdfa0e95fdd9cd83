package plan

import (
	"context"
	"fmt"

	"contenox/internal/mission"
	"contenox/internal/store"
	"contenox/internal/suspect"
)

// confirm runs the checks of a plan whose steps are all finished, since a later step
// may have broken what an earlier one did. It fails, and returns, each step whose check does.
func (r *Runner) confirm(ctx context.Context, id string) ([]Result, error) {
	p, err := r.Engine.Store.Plan(ctx, id)
	if err != nil || !p.AwaitsChecks() {
		return nil, err
	}
	checked, err := r.runChecks(ctx, p)
	if err != nil {
		return nil, err
	}
	stamp := p.Stamp()
	var broken []Result
	err = change(ctx, r.Engine, id, func(now *store.Plan) error {
		broken = nil
		if now.Stamp() != stamp {
			return nil // What was checked is no longer the plan.
		}
		for _, step := range now.Steps {
			check, ran := checked[step.Check]
			switch {
			case !ran || step.Status() != store.StepCompleted:
			case check.Passed:
				step.Confirmed = stamp
			default:
				reason := fmt.Sprintf("its check `%s` passed once, and fails now that the other steps are done", check.Command)
				step.Broken = reason + "\n" + suspect.Condense(check.Output, maxFailure)
				broken = append(broken, Result{Step: step, Ended: mission.Ended{Status: mission.Stuck, Reason: reason}})
			}
		}
		return nil
	})
	return broken, err
}

// runChecks runs each check of a completed step once, as that step's mission would.
func (r *Runner) runChecks(ctx context.Context, p *store.Plan) (map[string]*mission.Checked, error) {
	rehearsal, err := r.Engine.Rehearse(r.Executor)
	if err != nil {
		return nil, err
	}
	defer rehearsal.Close(ctx)
	r.Confirming()
	checked := map[string]*mission.Checked{}
	for _, step := range p.Steps {
		if step.Check == "" || step.Status() != store.StepCompleted || checked[step.Check] != nil {
			continue
		}
		if checked[step.Check], err = rehearsal.Check(ctx, step.Check); err != nil {
			return nil, err
		}
	}
	return checked, nil
}
