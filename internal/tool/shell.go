package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"contenox/internal/mission"
	"contenox/internal/policy"
	"contenox/internal/sandbox"
	"contenox/internal/shell"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

const (
	// defaultShellTimeout fits a real test suite; a hung command wastes this much.
	defaultShellTimeout = 10 * time.Minute
	longestShellTimeout = 24 * time.Hour
)

type shellArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds, default 600"`
	Write   bool    `json:"write,omitempty" jsonschema:"keep file changes"`
	Network bool    `json:"network,omitempty"`
}

var shellTool = Define(toolset.LocalShell,
	"Run sandboxed bash in the workspace. Background jobs end with it. Git is read-only.", prepareShell)

func shellCall(c sandbox.Command, line *policy.Line) policy.Call {
	return policy.Call{Toolset: toolset.Shell, Tool: toolset.LocalShell, Line: line,
		Args: map[string]any{"command": c.Line, "write": c.Write, "network": c.Network}}
}

// RunsUnasked reports whether the envelope allows a command line that keeps nothing and stays offline.
func RunsUnasked(env *Env, line string) bool {
	return env.Envelope.Decide(shellCall(sandbox.Command{Line: line}, shell.Parse(line))).Action == policy.Allow
}

func prepareShell(ctx context.Context, env *Env, args shellArgs) (*Prepared, error) {
	switch {
	case strings.TrimSpace(args.Command) == "" || strings.ContainsRune(args.Command, 0):
		return nil, &BadArguments{"command must be a command line, with no NUL in it"}
	case args.Timeout < 0:
		return nil, &BadArguments{"timeout must be a positive number of seconds"}
	case args.Write && !env.CanWrite:
		return nil, &Refusal{"this agent holds neither Write nor Edit, so its shell cannot keep changes; builds and tests run without write: true"}
	}
	c := sandbox.Command{Line: args.Command, Write: args.Write, Network: args.Network, Timeout: defaultShellTimeout, Blobs: env.Blobs}
	if args.Timeout > 0 {
		c.Timeout = max(time.Duration(min(args.Timeout, longestShellTimeout.Seconds())*float64(time.Second)), time.Millisecond)
	}
	unconfined := env.Sandbox.Unconfined(ctx)
	if unconfined != "" && !env.CanWrite {
		return nil, &Refusal{"this agent must not be able to change files, and " + unconfined}
	}

	line := shell.Parse(c.Line)
	c.OnlyLooks = onlyLooks(c.Line, line)
	writing := c
	writing.Write = true
	allowed := func(c sandbox.Command) bool { return env.Envelope.Decide(shellCall(c, line)).Action == policy.Allow }
	if env.CanWrite && unconfined == "" && allowed(writing) && (!c.OnlyLooks || !allowed(c)) {
		c = writing
	}
	p := &Prepared{Call: shellCall(c, line), Summary: toolset.LocalShell + " " + text.Line(c.Line, 120), Detail: c.Line}
	hosts := env.Envelope.Hosts(p.Call)
	c.Hosts, p.MustAsk = limitHosts(ctx, env.Sandbox, hosts)
	p.MustAsk = cmp.Or(unconfined, p.MustAsk)
	if c.Write {
		p.Effect = mission.LocalEffect
		offline, dropping := c, c
		offline.Network, dropping.Write = false, false
		p.AskAboutChanges = !allowed(c) && !allowed(offline)
		// On its overlay or copy, the command can do no more than one whose changes are dropped.
		p.RunsUnasked = p.AskAboutChanges && !c.Network && unconfined == "" && allowed(dropping)
	}
	// The engine runs such a call only after a person has agreed.
	c.Approved = p.MustAsk != "" || !allowed(c) && !p.RunsUnasked
	if c.Network || unconfined != "" {
		p.Effect = mission.OutsideEffect
	}
	// An approval should show what it grants beyond the words of the command.
	if c.Network {
		p.Detail = "# with network\n" + p.Detail
	}
	if c.Write {
		p.Detail = "# keeps its changes to the workspace\n" + p.Detail
	}
	p.Run = func(ctx context.Context) (Result, error) {
		outcome, err := env.Sandbox.Run(ctx, c)
		if err != nil {
			return Result{Connections: outcome.Connections}, err
		}
		outcome.Hint = strings.TrimSpace(refusalNote(outcome.Connections, hosts) + " " + outcome.Hint)
		return shellResult(c, outcome, env.CanWrite), nil
	}
	return p, nil
}

// onlyLooks spots the commonest lines that write nothing. Left read-only, they
// need no sync and no private copy, and are simply repeated after a crash. No
// guarantee rests on this: a change that one did make would be dropped and named.
func onlyLooks(command string, line *policy.Line) bool {
	command = strings.NewReplacer("2>&1", "", "2>/dev/null", "").Replace(command)
	if line.Opaque || strings.Contains(command, ">") || strings.Contains(command, "--output") {
		return false
	}
	return !slices.ContainsFunc(line.Commands, func(words []string) bool {
		if len(words) > 1 && words[0] == "git" {
			return !slices.Contains([]string{"status", "diff", "log", "show", "blame", "ls-files"}, words[1])
		}
		return len(words) == 0 || !slices.Contains([]string{"ls", "cat", "head", "tail", "wc", "grep", "rg", "pwd", "cd", "stat", "diff"}, words[0])
	})
}

func shellResult(c sandbox.Command, o sandbox.Outcome, canWrite bool) Result {
	var notes []string
	switch {
	case o.TimedOut:
		notes = append(notes, fmt.Sprintf("Killed after %v; pass a longer timeout if it needs one.", c.Timeout))
	case o.Exit != 0:
		notes = append(notes, fmt.Sprintf("Exit %d.", o.Exit))
	case o.Output == "":
		notes = append(notes, "Exit 0, no output.")
	}
	if o.Hint != "" {
		notes = append(notes, o.Hint)
	}
	result := Result{Text: o.Output, Set: o.Set, Overtaken: o.Overtaken, Failed: o.Exit != 0 || o.TimedOut}
	result.Connections = o.Connections
	if len(o.Discarded) > 0 && canWrite {
		result.Discarded = o.Discarded
		notes = append(notes, "To keep changes, pass write: true.")
	}
	if len(notes) > 0 {
		result.Text = strings.TrimPrefix(strings.TrimSuffix(o.Output, "\n")+"\n["+strings.Join(notes, " ")+"]", "\n")
	}
	return result
}
