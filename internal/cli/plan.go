package cli

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"contenox/internal/engine"
	"contenox/internal/plan"
	"contenox/internal/store"
	"contenox/internal/view"
)

func (a *app) planCommand() *cobra.Command {
	show := a.viewer("show [ID]", "Show a plan's steps, with their checks and how they stand", func(ctx context.Context, args []string) (any, func(io.Writer) error, error) {
		p, err := a.findPlan(ctx, args)
		if err != nil {
			return nil, nil, err
		}
		v := view.PlanOf(p)
		return v, plain(view.PlanText(v, styleOf(a.stdout))), nil
	})
	use := leaf("use ID", "Make a plan the active one of its workspace", func(ctx context.Context, args []string) error {
		p, err := a.findPlan(ctx, args)
		if err == nil {
			err = a.store.ActivatePlan(ctx, p)
		}
		if err == nil {
			a.say("plan %s is active in %s", p.ID, p.Workspace)
		}
		return err
	})
	remove := leaf("delete [ID]", "Delete a plan; its missions and what they changed stay", func(ctx context.Context, args []string) error {
		p, err := a.findPlan(ctx, args)
		if err != nil {
			return err
		}
		e, err := a.runner.Engine(ctx)
		if err != nil {
			return err
		}
		if err := plan.Delete(ctx, e, p.ID); err != nil {
			return err
		}
		a.say("plan %s is deleted", p.ID)
		return nil
	})
	cmd := group("plan", "Turn a goal into checked steps, and run them", groupWork,
		a.planNewCommand(), show, a.planListCommand(), a.planNextCommand(),
		a.planStepsCommand("retry N...", "Make steps pending again; the next attempt is told why the last failed", store.StepPending, plan.Retry),
		a.planStepsCommand("skip N...", "Leave steps out, and free those that need them", store.StepSkipped, plan.Skip),
		a.planReplanCommand(), a.planEditCommand(), use, remove)
	cmd.Example = `  contenox plan new "add a README.md to each folder under internal/"
  contenox plan show
  contenox plan next --auto --shell --jobs 4`
	return cmd
}

// findPlan reads the plan that args names, or else the workspace's active one.
func (a *app) findPlan(ctx context.Context, args []string) (*store.Plan, error) {
	s, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return s.Plan(ctx, args[0])
	}
	return s.ActivePlan(ctx, a.runner.Workspace)
}

func (a *app) planListCommand() *cobra.Command {
	var all bool
	var limit int
	cmd := a.viewer("list", "List this workspace's plans, newest first", func(ctx context.Context, _ []string) (any, func(io.Writer) error, error) {
		s, err := a.openStore(ctx)
		if err != nil {
			return nil, nil, err
		}
		root := a.runner.Workspace
		if all {
			root, limit = "", 0
		}
		plans, err := s.Plans(ctx, root, limit)
		if err != nil {
			return nil, nil, err
		}
		views := make([]view.Plan, len(plans))
		for i, p := range plans {
			views[i] = view.PlanOf(p)
		}
		return views, table("ID ACTIVE STATUS DONE AGE GOAL", views, func(p view.Plan) []string {
			active := ""
			if p.Active {
				active = "*"
			}
			done := strconv.Itoa(p.Count(store.StepCompleted)+p.Count(store.StepSkipped)) + "/" + strconv.Itoa(len(p.Steps))
			return []string{p.ID, active, string(p.Status), done, view.Span(time.Since(p.CreatedAt)), p.Goal}
		}), nil
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every plan of every workspace")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most this many")
	return cmd
}

// planStepsCommand makes a command that gives the numbered steps of the active plan a status.
func (a *app) planStepsCommand(use, short string, status store.StepStatus, apply func(context.Context, *engine.Engine, string, []int) error) *cobra.Command {
	return leaf(use, short, func(ctx context.Context, args []string) (err error) {
		numbers := make([]int, len(args))
		for i, arg := range args {
			if numbers[i], err = plan.StepNumber(arg); err != nil {
				return err
			}
		}
		p, err := a.findPlan(ctx, nil)
		if err != nil {
			return err
		}
		e, err := a.runner.Engine(ctx)
		if err != nil {
			return err
		}
		if err := apply(ctx, e, p.ID, numbers); err != nil {
			return err
		}
		for _, n := range numbers {
			a.say("step %d is %s", n, status)
		}
		return nil
	})
}
