package policy

import (
	"maps"
	"slices"
	"strings"
)

// Files tells an envelope what the name of a workspace's file does not.
type Files interface {
	// OtherNames lists the further paths by which a file is or was known, through
	// a link or a rename. It may leave out those for which MayWithholdName is false.
	OtherNames(rel string) []string
	// HoldsLogin reports whether a file for which MayHoldLogin is true does.
	HoldsLogin(rel string) bool
	// IsTarget reports whether a path is among the Targets of the obeyed files.
	IsTarget(rel string) bool
}

// kinds says what kind of file a path is. All parts of an envelope share one.
type kinds struct {
	// files is nil while only names are known.
	files Files
}

func (k *kinds) secret(rel string) bool {
	secret, login := lookOf(rel)
	return secret || login && k.files != nil && k.files.HoldsLogin(rel)
}

// ordinaryFile stands for a file of no special kind. No real one has this name.
const ordinaryFile = "file\x00"

func (k *kinds) obeyed(rel string) bool {
	return Obeyed(rel) && !vendored(rel) || k.files != nil && rel != ordinaryFile && k.files.IsTarget(rel)
}

// Consult has the envelope judge a file by all that files knows of it, and not
// by one name alone. Call it before any other use of the envelope.
func (e *Envelope) Consult(files Files) { e.kinds.files = files }

// withheldNames lists the other names under which a file is withheld from a
// tool. A rule that allows the file by its own name outranks them.
func (e *Envelope) withheldNames(toolset, tool, file string) []string {
	if e.kinds.files == nil {
		return nil
	}
	names := slices.DeleteFunc(e.kinds.files.OtherNames(file), func(name string) bool {
		return !e.WithholdsName(toolset, tool, name)
	})
	if len(names) == 0 || all(e.layers, func(l *layer) bool { return l.allowsByName(toolset, tool, file) }) {
		return nil
	}
	return names
}

// underOtherNames tightens a verdict to what the call would get under each withheld name of its file.
func (e *Envelope) underOtherNames(verdict Verdict, c Call, file string) Verdict {
	for _, name := range e.withheldNames(c.Toolset, c.Tool, file) {
		c.Args = maps.Clone(c.Args)
		c.Args["path"] = name
		if other := e.decideName(c, name); other.Action.stricterThan(verdict.Action) {
			verdict = other
			verdict.Note = strings.TrimSuffix(file+" is also known as "+name+"; "+other.Note, "; ")
		}
	}
	return verdict
}

// MayWithholdName reports whether the envelope could keep a name from being
// read, by a rule or for how it looks. It consults no Files, so those may call it.
func (e *Envelope) MayWithholdName(rel string) bool {
	if looksSecret(rel) {
		return true
	}
	misses := func(c condition) bool { return c.Op.readsFiles() || c.test(rel) == no }
	for _, l := range e.layers {
		for i := range l.fences {
			if r := &l.fences[i]; r.Action != Allow && r.onPathAlone() && !slices.ContainsFunc(r.When, misses) {
				return true
			}
		}
	}
	return false
}

// NamesKey differs whenever MayWithholdName may answer otherwise, also from one release to the next.
func (e *Envelope) NamesKey() string {
	key := []string{secretNames, secretPlaces, sshKeys, loginNames, loginPlaces}
	for _, l := range e.layers {
		for _, r := range l.fences {
			for _, c := range r.When {
				if r.Action != Allow && r.onPathAlone() && !c.Op.readsFiles() {
					key = append(key, string(c.Op), c.want)
				}
			}
		}
	}
	return strings.Join(key, "\x00")
}

// Fences reports whether a rule of the envelope's author, and not the look of
// the name, keeps a file from being read.
func (e *Envelope) Fences(rel string) bool {
	return slices.ContainsFunc(e.layers, func(l *layer) bool {
		r := l.fence(fileSet, "read_file", rel)
		return r != nil && !slices.ContainsFunc(r.When, func(c condition) bool { return c.Op == opSecret })
	})
}

// WithholdsText is Withholds for a version of a file other than the workspace's,
// or for a diff of it. A settings file may have held a login that is gone by now.
func (e *Envelope) WithholdsText(toolset, tool, file string, holdsLogin func() bool) bool {
	return e.Withholds(toolset, tool, file) || MayHoldLogin(file) && !e.opens(toolset, tool, file) && holdsLogin()
}
