package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"contenox/internal/plan"
	"contenox/internal/store"
	"contenox/internal/text"
)

func (a *app) planEditCommand() *cobra.Command {
	var from string
	cmd := leaf("edit [ID]", "Change a plan's steps in $EDITOR", func(ctx context.Context, args []string) error {
		p, err := a.findPlan(ctx, args)
		if err != nil {
			return err
		}
		document := plan.Document(p)
		if from != "" {
			if document, err = readDocument(from); err != nil {
				return err
			}
		}
		file, err := os.CreateTemp("", "contenox-plan-*.txt")
		if err != nil {
			return err
		}
		_, err = file.WriteString(document)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		if err := a.editPlan(ctx, p, file.Name()); err != nil {
			return fmt.Errorf("%w\nthe plan is as it was, and your text is kept; go on with: contenox plan edit %s --from %s", err, p.ID, file.Name())
		}
		return os.Remove(file.Name())
	})
	cmd.Flags().StringVar(&from, "from", "", "start from the text in this file, such as an edit that was refused")
	return cmd
}

func (a *app) editPlan(ctx context.Context, p *store.Plan, file string) error {
	// The variable may hold arguments, as in "code --wait".
	name := cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"), "vi")
	editor := exec.Command("sh", "-c", name+` "$1"`, "sh", file)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, a.stdout, a.stderr
	// Ctrl-C is the editor's to handle.
	ignore := func() {}
	a.onInterrupt.Store(&ignore)
	err := editor.Run()
	a.onInterrupt.Store(nil)
	if err != nil {
		return fmt.Errorf("the editor %q failed: %w; name another in $EDITOR", name, err)
	}
	document, err := readDocument(file)
	if err != nil {
		return err
	}
	if document == plan.Document(p) {
		a.say("plan %s is unchanged", p.ID)
		return nil
	}
	e, err := a.runner.Engine(ctx)
	if err != nil {
		return err
	}
	if err := plan.Edit(ctx, e, p, document); err != nil {
		return err
	}
	a.say("plan %s is saved; see `contenox plan show`", p.ID)
	return nil
}

func readDocument(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, plan.MaxDocument+1))
	if err != nil {
		return "", err
	}
	if len(data) > plan.MaxDocument {
		return "", fmt.Errorf("%s is over the limit of %d MiB; split the plan", name, plan.MaxDocument>>20)
	}
	return text.Decode(data)
}
