package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"contenox/internal/eval"
	"contenox/internal/model"
	"contenox/internal/runner"
)

// metered holds cases, each of which has a store of its own, to the user's spend-limit, and adds their cost to the
// user's store.
func (a *app) metered(lab *eval.Lab, modelID string, run eval.Runner) eval.Runner {
	return func(ctx context.Context, c *eval.Case, dir string) (attempt eval.Attempt, err error) {
		if lab.SpendLimit, _, err = a.leftToSpend(ctx); err != nil {
			return attempt, err
		}
		if attempt, err = run(ctx, c, dir); err != nil {
			return attempt, err
		}
		if attempt.Usage.Cost.Nanos > 0 {
			s, err := a.runner.Store(ctx)
			if err != nil {
				return attempt, err
			}
			if err := s.AddSpend(ctx, "eval", modelID, attempt.Usage); err != nil {
				return attempt, err
			}
		}
		// A case that the limit refused or cut short says nothing about the model.
		_, usedUp, err := a.leftToSpend(ctx)
		if usedUp && (attempt.Exit == exitRefused || attempt.Exit == runner.ExitSuspended) {
			return attempt, errors.New("the spend-limit is used up; see `contenox usage`, and wait or raise it")
		}
		return attempt, err
	}
}

// leftToSpend writes what remains of each limit as the setting spend-limit is written.
func (a *app) leftToSpend(ctx context.Context) (setting string, usedUp bool, _ error) {
	limits, err := model.ParseSpendLimits(a.runner.Config.Get("spend-limit"))
	if err != nil || len(limits) == 0 {
		return "", false, err
	}
	s, err := a.runner.Store(ctx)
	if err != nil {
		return "", false, err
	}
	var remaining []string
	for _, limit := range limits {
		spent, err := s.Spent(ctx, time.Now().Add(-limit.Span))
		if err != nil {
			return "", false, err
		}
		left := model.Cost{Nanos: max(limit.Most.Nanos-spent.Nanos, 0)}
		remaining = append(remaining, fmt.Sprintf("%.9f/%s", left.USD(), limit.Period))
		usedUp = usedUp || left.Nanos == 0
	}
	return strings.Join(remaining, ","), usedUp, nil
}
