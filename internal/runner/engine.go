package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"contenox/internal/agent"
	"contenox/internal/chat"
	"contenox/internal/commitmsg"
	"contenox/internal/engine"
	"contenox/internal/fleet"
	"contenox/internal/ledger"
	"contenox/internal/mission"
	"contenox/internal/notes"
	"contenox/internal/plan"
	"contenox/internal/provider"
	"contenox/internal/review"
	"contenox/internal/store"
	"contenox/internal/swarm"
)

// Engine returns the engine for missions that a person chose to run here. It is
// for the packages that start missions of their own: plan, chat and swarm.
func (r *Runner) Engine(ctx context.Context) (*engine.Engine, error) {
	s, err := r.Store(ctx)
	if err != nil {
		return nil, err
	}
	trust := r.Trust()
	trust.Network = true
	e := &engine.Engine{
		Store:      s,
		Home:       r.Config.Home,
		LacksTools: provider.LacksTools,
		Connect:    provider.Open,
		Secrets:    r.secrets(s),
		Forms:      forms(),
		Admit:      trust.Admit,
		NotifyURL:  r.Config.Get("notify-url"),
		Price:      r.Price,
		SpendLimit: r.Config.Get("spend-limit"),
	}
	e.Hooks = slices.Concat(r.options.Hooks, r.hooks(e))
	if !s.Shared() {
		e.Conceal = []string{s.Name}
	}
	return e, nil
}

// hooks lists all that extends the engine. They act in this order, and close in the reverse.
func (r *Runner) hooks(e *engine.Engine) []engine.Hook {
	s := e.Store
	return []engine.Hook{
		plan.Hook(e), // first, so that a step which its plan refuses is never committed
		chat.Hook(s),
		fleet.Record(s),
		review.Hook,
		r.openMCP,
		ledger.Hook(s, filepath.Join(r.Config.Home, "turns")),
		swarm.Hook,
	}
}

// forms lists the kinds of result that an agent's output key can name.
func forms() map[string]engine.Form {
	return map[string]engine.Form{
		agent.FormCommitMessage: commitmsg.Form(),
		agent.FormFindings:      review.Form(),
		agent.FormReleaseNotes:  notes.Form(),
		agent.FormPlan:          plan.Form(),
	}
}

// WorkerEngine returns the engine for missions from a queue. Anyone with the store
// can write those, so it lacks the hooks that start servers or act on this machine.
func (r *Runner) WorkerEngine(ctx context.Context) (*engine.Engine, error) {
	e, err := r.Engine(ctx)
	if err != nil {
		return nil, err
	}
	e.Hooks, e.Worker = nil, true
	return e, nil
}

// secrets lists the values that neither a model nor the journal may see.
func (r *Runner) secrets(s *store.Store) []string {
	secrets := []string{r.Config.Get("notify-url"), s.Password(), os.Getenv("PGPASSWORD")}
	for _, name := range provider.KeyVariables() {
		secrets = append(secrets, os.Getenv(name))
	}
	for _, backend := range r.Config.Backends {
		for _, name := range backend.Variables() {
			secrets = append(secrets, os.Getenv(name))
		}
	}
	return secrets
}

// Trust is what this machine's settings lend to a mission from elsewhere.
func (r *Runner) Trust() fleet.Trust {
	return fleet.Trust{Backends: r.Config.Backends, Sandbox: r.Sandbox()}
}

// Sandbox returns the settings that confine a shell on this machine.
func (r *Runner) Sandbox() mission.Sandbox {
	return mission.Sandbox{
		Tier:     r.Config.Get("sandbox"),
		Readable: r.Config.List("sandbox-readable"),
		PassEnv:  r.Config.List("sandbox-env"),
		Limits: mission.Limits{
			Memory:    r.Config.Size("sandbox-memory"),
			Processes: r.Config.Number("sandbox-processes"),
			Disk:      r.Config.Size("sandbox-disk"),
		},
	}
}
