package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"contenox/internal/agent"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/model"
	"contenox/internal/store"
	"contenox/internal/toolset"
	"contenox/internal/workspace"
)

// Brief asks for a mission. Build one with NewBrief and adjust it.
type Brief struct {
	// Spec lacks what Start works out: Opening, System, Tools, Context, Host, Folder and BaseCommit.
	mission.Spec
	// ID, when set, is the id that the mission gets.
	ID     string
	Prompt string
	// Grants names the built-in tools to offer.
	Grants []string
	// EveryTool is set when the agent did not choose its tools, so the runner may.
	EveryTool bool
	Reads     []agent.ContextCall
	// Input is piped text that goes with the task.
	Input string
	// InputFiles has the paths of the files that Input or the images were taken from.
	InputFiles []string
	// Subdir is where in the workspace the user stood.
	Subdir string
	// GitIndex is the index file that a calling git hook named.
	GitIndex string
	// Warn, when set, hears of what Start leaves out.
	Warn func(string)
}

// NewBrief returns a brief with all that the agent's declaration decides.
func NewBrief(a *agent.Agent, task string) *Brief {
	b := &Brief{Prompt: a.Prompt, Reads: a.Context, EveryTool: a.AllTools}
	b.Agent, b.Task = mission.Agent{Name: a.Name, Source: a.Source, Text: a.Text}, task
	b.MaxTurns, b.OnAsk = a.MaxTurns, mission.Wait
	b.Grants = append(slices.Clone(a.Tools), toolset.MissionFinish, toolset.MissionPlan)
	b.Landing = mission.Landing{
		Output:          a.Output,
		Protect:         a.Protect,
		AllowTestEdits:  a.AllowTestEdits,
		Form:            a.Form,
		RequireRead:     slices.Contains(a.Require, agent.RequireRead),
		RequireWrite:    slices.Contains(a.Require, agent.RequireWrite),
		RequireDiff:     slices.Contains(a.Require, agent.RequireDiff),
		RequireCoverage: slices.Contains(a.Require, agent.RequireCoverage),
	}
	if a.Check != "" {
		b.Landing.Checks = []string{a.Check}
	}
	return b
}

// Withhold takes tools out of the brief.
func (b *Brief) Withhold(names ...string) {
	b.Grants = slices.DeleteFunc(slices.Clone(b.Grants), func(name string) bool { return slices.Contains(names, name) })
}

// ReadOnly leaves the brief only the tools that read files and git, and nothing
// to land on that needs a command or a write. It can ask nobody.
func (b *Brief) ReadOnly() {
	b.Withhold(toolset.Names(^toolset.Reads)...)
	b.OnAsk = mission.Refuse
	b.Landing.Checks, b.Landing.RequireWrite = nil, false
}

// Start freezes a brief into a new mission. On an error nothing was recorded.
func (e *Engine) Start(ctx context.Context, b *Brief) (*Mission, error) {
	m := e.draft(b)
	blobs, err := m.freeze(ctx, b)
	if err == nil {
		err = cmp.Or(m.VetLanding(ctx), m.vetSetup(ctx))
	}
	if err == nil {
		err = m.withinSpendLimit(ctx)
	}
	if err == nil {
		err = m.create(ctx, blobs)
	}
	if err != nil {
		m.Close(ctx)
		return nil, err
	}
	m.State = m.lease.State
	return m, nil
}

// Submit freezes a brief into a mission that a worker of the queue will run,
// and returns its id. pack adds to the blobs what the worker needs to rebuild
// the workspace, and describes it in a note. No key is needed, and no Hook
// runs. On an error nothing was recorded.
func (e *Engine) Submit(ctx context.Context, b *Brief, queue string, pack func(*Mission, store.Blobs) (*mission.Noted, error)) (string, error) {
	idle := *e
	idle.Connect, idle.Hooks = func(model.Backend) (model.Client, error) { return nil, nil }, nil
	m := idle.draft(b)
	defer m.Close(ctx)
	blobs, err := m.freeze(ctx, b)
	if err != nil {
		return "", err
	}
	if _, typed := m.redactedSpec(); typed != nil {
		return "", errRedactedCommand
	}
	note, err := pack(m, blobs)
	if err != nil {
		return "", err
	}
	return m.ID, e.Store.Submit(ctx, m.ID, queue, m.Spec, note, blobs)
}

func (e *Engine) draft(b *Brief) *Mission {
	spec := b.Spec
	spec.SpendLimit = e.SpendLimit
	return &Mission{ID: cmp.Or(b.ID, mission.NewID()), Spec: &spec, engine: e}
}

func (m *Mission) freeze(ctx context.Context, b *Brief) (store.Blobs, error) {
	spec := m.Spec
	spec.Host, spec.Spare = hostname(), b.usableGrants()
	// Drafts and a plan's schema depend on this, and a server is not asked anything where its window is given.
	dependsOnTools := len(spec.Landing.Checks) > 0 || spec.Landing.Form == agent.FormPlan
	if dependsOnTools && !spec.Backend.Actions && m.engine.LacksTools != nil {
		spec.Backend.Actions = m.engine.LacksTools(ctx, spec.Backend, spec.Model)
	}
	if err := m.equip(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	m.Env.GitIndex = b.GitIndex
	ctx = m.Env.Sandbox.ConfineFilters(ctx, spec.Envelope)
	// A mission that needs git finds out from its tools what is wrong with it.
	spec.BaseCommit, _ = git.Open(spec.Workspace).Head(ctx)
	spec.Folder = git.FolderOf(spec.Workspace)
	if err := m.vetInput(ctx, b); err != nil {
		return nil, err
	}
	spec.Task, spec.Closing = m.Redact(spec.Task), m.Redact(spec.Closing)
	task := m.namedIn(b)
	var err error
	if spec.Context, err = task.contextCalls(ctx, b); err != nil {
		return nil, err
	}
	// An empty diff shows that there is nothing to review only if nobody guessed
	// what to compare. Piped input may itself be the change.
	isDiff := func(c model.Call) bool { return c.Name == toolset.GitDiff }
	if spec.Landing.RequireCoverage && b.Input == "" && (task.guessed || !slices.ContainsFunc(spec.Context, isDiff)) {
		spec.Landing.RequireDiff = true
	}
	if gjson.GetBytes(spec.Landing.Output, "type").Str == "object" {
		spec.ReplySchema = spec.Landing.Output
	}
	if m.form.Prepare != nil {
		if err := m.form.Prepare(ctx, m, b); err != nil {
			return nil, err
		}
	}
	m.offerTools(b)
	guidance, err := m.guidance(ctx, b)
	if err != nil {
		return nil, err
	}
	spec.System = m.Redact(m.system(b, guidance))

	blobs := store.Blobs{}
	input := m.clean(b.Input)
	room := b.Room() - mission.Fold(m.ID, []mission.Event{{Body: spec}}).Unsent - len(spec.Task)
	if room < 0 {
		return nil, fmt.Errorf("the agent's prompt, its tools and the task do not fit a window of %d tokens; give a larger --context, or pipe long text in with --stdin", spec.Window)
	}
	if len(input) > room {
		keepCut(blobs, "input", input)
		// The rest of the room is for what read_more brings.
		keep := room * 2 / 3
		tell(b.Warn, fmt.Sprintf("the input (%d bytes) is more than the model's window holds: it is sent the head and tail (%d bytes) and can page or search the rest", len(input), keep))
		input = headAndTail(input, keep, "input")
		if !m.offers(toolset.ReadMore) {
			spec.Tools = append(spec.Tools, m.tools[toolset.ReadMore].Describe())
		}
	}
	spec.Opening = spec.Task
	if input != "" {
		spec.Opening += mission.Quote("stdin", input)
	}
	return blobs, nil
}

// usableGrants leaves out the tools that would reach into the user's home.
func (b *Brief) usableGrants() []string {
	if !workspace.HoldsHome(b.Workspace) {
		return b.Grants
	}
	kept := slices.DeleteFunc(slices.Clone(b.Grants), func(name string) bool {
		return toolset.Can(name, toolset.NeedsWorkspace)
	})
	if len(kept) < len(b.Grants) {
		tell(b.Warn, fmt.Sprintf("the workspace %s contains your home folder, so the agent has no file, git or shell tools; start from a project's folder", b.Workspace))
	}
	return kept
}
