package tool

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"contenox/internal/mission"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

var readMoreTool = Define(toolset.ReadMore, "Page through or regexp-search a cut text.", prepareReadMore)

type readMoreArgs struct {
	ID      string `json:"id"`
	Offset  int    `json:"offset,omitempty"`
	Pattern string `json:"pattern,omitempty"`
}

// matchContext is how many bytes of its line are shown on each side of a match.
const matchContext = 200

func prepareReadMore(_ context.Context, env *Env, args readMoreArgs) (*Prepared, error) {
	summary := strings.TrimSpace(fmt.Sprintf("%s %s from %d %s", toolset.ReadMore, args.ID, args.Offset, args.Pattern))
	return &Prepared{Summary: summary, Run: func(ctx context.Context) (Result, error) {
		whole, err := env.CutText(ctx, args.ID)
		if err != nil {
			return Result{}, err
		}
		size := int(whole.Size())
		if args.Offset < 0 || args.Offset >= size {
			return Result{}, fmt.Errorf("the offset must be from 0 to %d", size-1)
		}
		// A little is read past both ends of the page, which splits no character.
		start := max(args.Offset-utf8.UTFMax, 0)
		window := make([]byte, min(args.Offset+env.Budget+1, size)-start)
		if _, err := whole.ReadAt(window, int64(start)); err != nil {
			return Result{}, err
		}
		around := string(window)
		from := start + len(text.Head(around, args.Offset-start))
		if args.Pattern != "" {
			return searchCut(ctx, whole, from, args.Pattern, env.Budget)
		}
		page := text.Head(around[from-start:], env.Budget)
		to := from + len(page)
		note := "\n[the end]"
		if to < size {
			note = fmt.Sprintf("\n[bytes %d to %d of %d; go on with offset %[2]d]", from, to, size)
		}
		return Result{Text: page + note, Page: &mission.Page{ID: args.ID, Span: mission.Span{From: from, To: to}}}, nil
	}}, nil
}

func searchCut(ctx context.Context, whole *io.SectionReader, from int, pattern string, budget int) (Result, error) {
	p, err := compileLinePattern(pattern)
	if err != nil {
		return Result{}, err
	}
	rest := bufio.NewReaderSize(io.NewSectionReader(whole, int64(from), whole.Size()-int64(from)), blockSize)
	matcher := p.matcher()
	var out strings.Builder
	for block, err := range blocksOf(rest, math.MaxInt) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Result{}, err
		}
		for offset, line := range matcher.matching(block) {
			if !showMatches(&out, p, line, from+offset, budget) {
				return Result{Text: out.String()}, nil
			}
		}
		from += len(block)
	}
	return Result{Text: cmp.Or(out.String(), "No match.")}, nil
}

// showMatches writes out the matches in a line that starts at offset, and
// reports false once the budget is spent.
func showMatches(out *strings.Builder, p *linePattern, line []byte, offset, budget int) bool {
	for {
		match := p.FindIndex(line)
		if match == nil {
			return true
		}
		if out.Len() > budget-3*matchContext {
			fmt.Fprintf(out, "[more matches; go on with offset %d]", offset)
			return false
		}
		at := match[0]
		before := text.Tail(string(line[max(at-matchContext-1, 0):at]), matchContext)
		after := text.Head(string(line[at:min(at+matchContext+1, len(line))]), matchContext)
		fmt.Fprintf(out, "offset %d: %s%s\n", offset+at-len(before), before, after)
		shown := at + max(len(after), 1)
		if shown >= len(line) {
			return true
		}
		line, offset = line[shown:], offset+shown
	}
}
