package mission

import (
	"maps"
	"slices"
)

// Coverage accounts for which files of a diff the model has received. A result
// counts only once the model has replied to a request that held it.
type Coverage struct {
	// Diffed is set once a diff was read, even an empty one.
	Diffed bool
	// Excepted gives the reason why a changed file need not be read.
	Excepted map[string]string
	// Failure is what the last diff that failed said.
	Failure string

	changed, received map[string]bool
	// spans and pages are keyed by the id of a cut text.
	spans, pages map[string][]Span
	unsent       []*Finished
}

func (c *Coverage) record(f *Finished) {
	if c.changed == nil {
		c.changed, c.received, c.Excepted = map[string]bool{}, map[string]bool{}, map[string]string{}
		c.spans, c.pages = map[string][]Span{}, map[string][]Span{}
	}
	if f.Tool == "git_diff" {
		// Once a diff has failed, an empty one does not show that there is nothing to review.
		if f.Outcome != OK && f.Outcome != Skipped {
			c.Failure = f.Text
		}
		c.Diffed = c.Diffed || f.Outcome == OK && (c.Failure == "" || f.Seen != nil && len(f.Seen.Changed) > 0)
	}
	if f.Seen != nil {
		for _, path := range f.Seen.Changed {
			c.changed[path] = true
		}
		maps.Copy(c.Excepted, f.Seen.Excepted)
		if f.Cut != "" {
			c.spans[f.Cut] = f.Seen.Spans
		}
	}
	if f.Seen != nil || f.Page != nil {
		c.unsent = append(c.unsent, f)
	}
}

func (c *Coverage) deliver() {
	for _, f := range c.unsent {
		if f.Seen != nil {
			for _, path := range f.Seen.Whole {
				c.received[path] = true
			}
		}
		if f.Page != nil {
			c.pages[f.Page.ID] = append(c.pages[f.Page.ID], f.Page.Span)
		}
	}
	c.unsent = nil
}

// Empty reports whether no diff so far has had a changed file.
func (c *Coverage) Empty() bool { return len(c.changed) == 0 }

// NamesOnly reports whether files have changed, and the contents of all of them were left out.
func (c *Coverage) NamesOnly() bool {
	for path := range c.changed {
		if c.received[path] || c.Excepted[path] == "" {
			return false
		}
	}
	return !c.Empty()
}

// Missing lists the changed files that the model never received and that are
// not excepted, sorted.
func (c *Coverage) Missing() []string {
	paged := map[string]bool{}
	for id, pages := range c.pages {
		read := merge(pages)
		// A file can have several spans, as when it is staged and then changed again.
		whole := map[string]bool{}
		for _, span := range c.spans[id] {
			earlier, known := whole[span.Path]
			whole[span.Path] = (earlier || !known) &&
				slices.ContainsFunc(read, func(r Span) bool { return r.From <= span.From && span.To <= r.To })
		}
		for path, ok := range whole {
			paged[path] = paged[path] || ok
		}
	}
	return slices.DeleteFunc(sortedKeys(c.changed), func(path string) bool {
		return c.received[path] || paged[path] || c.Excepted[path] != ""
	})
}

// Exceptions lists the changed files that were neither received nor needed,
// each with its reason, sorted.
func (c *Coverage) Exceptions() []string {
	named := []string{}
	for _, path := range sortedKeys(c.Excepted) {
		if !c.received[path] {
			named = append(named, path+" ("+c.Excepted[path]+")")
		}
	}
	return named
}

func merge(spans []Span) []Span {
	var merged []Span
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.From - b.From }) {
		if n := len(merged); n > 0 && s.From <= merged[n-1].To {
			merged[n-1].To = max(merged[n-1].To, s.To)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
