package plan

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"contenox/internal/engine"
	"contenox/internal/store"
	"contenox/internal/text"
	"contenox/internal/view"
	"contenox/internal/workspace"
)

// MaxDocument bounds the text of an edited plan.
const MaxDocument = 16 << 20

// The format is not YAML, which would read the check `! grep TODO x` as `grep TODO x`.
const documentHelp = `# Values are taken as they stand, without quoting, and go on over indented lines.
# To add a step, start it with "step: TITLE"; to remove one, delete its lines.
# Empty needs means none, and no needs line means the step above.
# "writes: no" is for a step that is not meant to change a file.
# A step that has run is pending again once its detail, check or dir changes.
`

// Document gives a plan as the text that Edit reads.
func Document(p *store.Plan) string {
	var out strings.Builder
	field := func(key, value string) {
		if value != "" {
			value = " " + strings.ReplaceAll(value, "\n", "\n  ")
		}
		fmt.Fprintf(&out, "%s:%s\n", key, value)
	}
	out.WriteString(documentHelp + "\n")
	field("goal", p.Goal)
	for _, step := range p.Steps {
		fmt.Fprintf(&out, "\n# %s\n", step.Status())
		field(fmt.Sprint("step ", step.N), step.Title)
		field("detail", step.Detail)
		field("check", step.Check)
		field("dir", step.Dir)
		field("needs", view.Numbers(step.Needs))
		if step.Network {
			field("network", "yes")
		}
		if step.OnlyLooks {
			field("writes", "no")
		}
	}
	return out.String()
}

// Edit makes a plan what the document says. seen is the plan that the document
// was made from: steps may have run since, but any other change is refused
// rather than overwritten.
func Edit(ctx context.Context, e *engine.Engine, seen *store.Plan, document string) error {
	files, err := workspace.Open(seen.Workspace)
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	return change(ctx, e, seen.ID, func(p *store.Plan) error {
		if p.Goal != seen.Goal || !slices.EqualFunc(p.Steps, seen.Steps, func(a, b *store.Step) bool {
			return a.N == b.N && a.Title == b.Title && sameWork(a, b) && slices.Equal(a.Needs, b.Needs)
		}) {
			return errors.New("the plan was edited or replanned meanwhile; see `contenox plan show`")
		}
		goal, steps, err := parseDocument(document, p.Steps)
		if err != nil {
			return err
		}
		for _, step := range steps {
			if old := p.Step(step.N); old != nil {
				step.Skipped, step.LastFailure, step.Begun = old.Skipped, old.LastFailure, old.Begun
				step.Confirmed, step.Broken = old.Confirmed, old.Broken
				if step.Attempt = old.Attempt; !sameWork(old, step) {
					if err := reset(ctx, e.Store, step); err != nil {
						return err
					}
					step.Begun = false // that was other work
				}
			}
		}
		p.Goal, p.Steps = goal, steps
		return vet(steps, files)
	})
}

// sameWork passes over the spaces at the ends of lines, which editors trim.
func sameWork(a, b *store.Step) bool {
	same := func(a, b string) bool {
		return slices.EqualFunc(strings.Split(a, "\n"), strings.Split(b, "\n"), func(a, b string) bool {
			return strings.TrimRight(a, " \t\r") == strings.TrimRight(b, " \t\r")
		})
	}
	return same(a.Detail, b.Detail) && same(a.Check, b.Check) && a.Dir == b.Dir && a.OnlyLooks == b.OnlyLooks
}

// field is a key of a document, and the lines of its value.
type field struct {
	line  int
	key   string
	lines []string
}

func fields(document string) ([]field, error) {
	var found []field
	for i, line := range strings.Split(document, "\n") {
		key, value, keyed := strings.Cut(line, ":")
		switch blank := strings.TrimSpace(line) == ""; {
		case strings.HasPrefix(line, "#") || blank && found == nil:
		case found != nil && (blank || line[0] == ' ' || line[0] == '\t'):
			rest, indented := strings.CutPrefix(line, "  ")
			if !indented {
				rest = strings.TrimLeft(line, " \t")
			}
			last := &found[len(found)-1]
			last.lines = append(last.lines, rest)
		case keyed:
			found = append(found, field{i + 1, strings.ToLower(strings.TrimSpace(key)), []string{value}})
		default:
			return nil, fmt.Errorf("line %d: %q has no key; indent it if it goes on from the line above", i+1, text.Head(line, 40))
		}
	}
	return found, nil
}

// parseDocument gives a step without a number one that neither the document nor old has.
func parseDocument(document string, old []*store.Step) (goal string, steps []*store.Step, err error) {
	found, err := fields(document)
	if err != nil {
		return "", nil, err
	}
	given := map[string]bool{}
	for _, f := range found {
		value := strings.TrimSpace(strings.Join(f.lines, "\n"))
		number, isStep := strings.CutPrefix(f.key, "step")
		switch {
		case isStep:
			step := &store.Step{Title: value}
			if number != "" {
				step.N, err = StepNumber(number)
			}
			steps = append(steps, step)
			clear(given)
		case given[f.key] || f.key == "goal" && goal != "":
			err = fmt.Errorf("%s is given twice; keep one", f.key)
		case f.key == "goal":
			goal = value
		case steps == nil:
			err = fmt.Errorf("%q comes before any step; start one with \"step: TITLE\"", text.Head(f.key, 40))
		default:
			given[f.key], err = true, setField(steps[len(steps)-1], f.key, value)
		}
		if err != nil {
			return "", nil, fmt.Errorf("line %d: %w", f.line, err)
		}
	}
	if goal == "" || len(steps) == 0 || len(steps) > MaxSteps {
		return "", nil, fmt.Errorf("a plan needs a goal and from 1 to %d steps; to be rid of it, use `contenox plan delete`", MaxSteps)
	}
	last := 0
	for _, step := range slices.Concat(old, steps) {
		last = max(last, step.N)
	}
	for i, step := range steps {
		if step.N == 0 {
			last++
			step.N = last
		}
		if step.Needs == nil && i > 0 {
			step.Needs = []int{steps[i-1].N}
		}
	}
	return goal, steps, nil
}

func setField(step *store.Step, key, value string) error {
	switch key {
	case "detail":
		step.Detail = value
	case "check":
		step.Check = value
	case "dir":
		if step.Dir = path.Clean(value); step.Dir == "." {
			step.Dir = ""
		}
	case "needs":
		step.Needs = []int{}
		for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \t\n[]", r) }) {
			n, err := StepNumber(word)
			if err != nil {
				return err
			}
			step.Needs = append(step.Needs, n)
		}
	case "network", "writes":
		value = strings.ToLower(value)
		yes, no := value == "yes" || value == "true", value == "no" || value == "false"
		switch {
		case !yes && !no && value != "":
			return fmt.Errorf("%s is yes or no, not %q", key, text.Head(value, 40))
		case key == "network":
			step.Network = yes
		default:
			step.OnlyLooks = no
		}
	default:
		return fmt.Errorf("unknown key %q; a step has detail, check, dir, needs, network and writes, and further lines of a value are indented", text.Head(key, 40))
	}
	return nil
}

// StepNumber reads the number of a step as a person wrote it.
func StepNumber(word string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 31)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not the number of a step", text.Head(strings.TrimSpace(word), 40))
	}
	return int(n), nil
}
