package engine

import (
	"context"
	"os"
	"slices"

	"contenox/internal/policy"
	"contenox/internal/sandbox"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// equip builds everything that a mission runs with from its Spec alone.
func (m *Mission) equip(ctx context.Context, root string) error {
	e, spec := m.engine, m.Spec
	m.Limits = Limits{spec.Timeout, spec.OnAsk}
	m.secrets = append(slices.Clone(e.Secrets), os.Getenv(spec.Backend.KeyEnv))
	envelope, err := policy.Load(spec.Envelope)
	if err != nil {
		return err
	}
	if err := envelope.AllowsModel(spec.Backend.Name, spec.Backend.Type, spec.Model); err != nil {
		return err
	}
	if m.client, err = e.Connect(spec.Backend); err != nil {
		return err
	}
	if err := m.equipTools(root, envelope); err != nil {
		return err
	}
	if err := m.findPrice(); err != nil {
		return err
	}
	if err := m.findForm(); err != nil {
		return err
	}
	for _, hook := range e.Hooks {
		extension, err := hook(ctx, m)
		if err != nil {
			return err
		}
		if extension != nil {
			m.extensions = append(m.extensions, extension)
			for _, t := range extension.Tools {
				m.tools[t.Describe().Name] = t
			}
		}
	}
	if spec.Setup != "" {
		m.extensions = append(m.extensions, &Extension{Begin: m.setUpOnce, Close: m.forgetSetup})
	}
	return nil
}

// equipTools opens the workspace and the sandbox, and looks up the built-in tools.
func (m *Mission) equipTools(root string, envelope *policy.Envelope) error {
	e, spec := m.engine, m.Spec
	files, err := e.OpenWorkspace(root)
	if err != nil {
		return err
	}
	m.Env = &tool.Env{Workspace: files, Envelope: envelope, WriteDir: spec.WriteDir, CutText: m.cutText}
	m.Env.Inventory = files.Inventory(envelope)
	if m.State != nil {
		m.Env.Inventory.Own(m.State.Made().Net())
	}
	m.Env.Sandbox = sandbox.New(m.SandboxConfig())
	m.tools = map[string]tool.Tool{}
	m.Env.CanWrite = toolset.AnyCan(spec.Granted(), toolset.Writes)
	for _, name := range append(spec.Granted(), toolset.ReadMore) {
		if t, ok := tool.BuiltIn(name); ok {
			m.tools[name] = t
		}
	}
	return nil
}

// SandboxConfig confines the mission's commands as its Spec and its envelope say.
func (m *Mission) SandboxConfig() sandbox.Config {
	e, spec, env := m.engine, m.Spec, m.Env
	// Whoever can write to the store can have its workers run anything.
	passEnv := slices.DeleteFunc(slices.Clone(spec.Sandbox.PassEnv), func(name string) bool {
		return name == "CONTENOX_DB" || name == "PGPASSWORD" && os.Getenv(name) == e.Store.Password()
	})
	return sandbox.Config{
		Workspace: env.Workspace.Root, StateDir: e.Home, Conceal: e.Conceal, WriteDir: spec.WriteDir,
		Tier: spec.Sandbox.Tier, Readable: spec.Sandbox.Readable, PassEnv: passEnv, Container: spec.Sandbox.Container,
		Mission: m.ID, Limits: sandbox.Limits(spec.Sandbox.Limits),
		Hidden: env.Inventory.Withholds, StandIns: env.Inventory.StandIns, Inventory: env.Inventory,
		ReadOnly: env.Envelope.Guards,
	}
}

// Close gives up a mission that will not be Run. Run does so by itself.
func (m *Mission) Close(ctx context.Context) {
	if m.Env != nil {
		_ = m.Env.Sandbox.Close()
		_ = m.Env.Workspace.Close()
	}
	m.settleContents(ctx)
	for _, extension := range slices.Backward(m.extensions) {
		if extension.Close != nil {
			extension.Close()
		}
	}
	m.forgetTyped()
	if m.lease != nil {
		m.lease.Release(ctx)
	}
	m.notifications.Wait()
}
