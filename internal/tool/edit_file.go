package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"contenox/internal/change"
	"contenox/internal/secret"
	"contenox/internal/toolset"
)

type editArgs struct {
	Path       string `json:"path"`
	OldString  string `json:"old_string"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

var editFileTool = Define(toolset.EditFile,
	"Replace old_string, which must occur once unless replace_all.", prepareEdit)

func prepareEdit(ctx context.Context, env *Env, args editArgs) (*Prepared, error) {
	creates := args.OldString == ""
	if !creates {
		args.Path = meant(env, args.Path)
	}
	rel, err := writable(ctx, env, args.Path)
	switch {
	case err != nil:
		return nil, err
	case toLF(args.OldString) == toLF(args.NewString):
		return nil, &BadArguments{"old_string and new_string are the same; a file keeps its own line ends"}
	}
	rewrite := func(stored string, exists bool) (string, error) {
		if !exists && !creates {
			return "", fmt.Errorf("does not exist (to create it, give an empty old_string); %s", namesakes(ctx, env, rel))
		}
		return args.apply(stored)
	}
	quoted := [2]string{args.OldString + "\n", args.NewString + "\n"}
	return fileChange{call: fileCall(toolset.EditFile, rel), rel: rel, rewrite: rewrite, quoted: quoted}.prepare(ctx, env)
}

// apply matches as read_file showed the text, with LF line ends, and splices
// the stored one, so that no byte outside a match changes.
func (e editArgs) apply(stored string) (string, error) {
	shown, old, replacement := toLF(stored), toLF(e.OldString), e.NewString
	switch {
	case losesBytes(stored, replacement):
		return "", errNotUTF8
	case old == "" && stored == "":
		return replacement, nil
	case old == "":
		return "", errors.New("is not empty, so old_string cannot be; quote the text to replace")
	}
	if !strings.Contains(shown, old) {
		if exact, styled, ok := nearEdit(shown, old, toLF(replacement)); ok {
			old, replacement = exact, styled
		}
	}
	count := strings.Count(shown, old)
	switch {
	case count == 0:
		return "", whyNoMatch(shown, old)
	case !e.ReplaceAll && strings.Index(shown, old) != strings.LastIndex(shown, old):
		return "", fmt.Errorf("has old_string %d times; add the lines around the one that you mean, or set replace_all", max(count, 2))
	case len(stored)+count*(len(replacement)-len(old)) > maxChangedFile:
		return "", errTooBig
	case len(shown) == len(stored):
		return strings.ReplaceAll(stored, old, replacement), nil
	}
	return spliceKeepingLineEnds(stored, shown, old, toLF(replacement)), nil
}

// spliceKeepingLineEnds is ReplaceAll for text with CRLF in it. New lines end as
// does the line in which the change starts.
func spliceKeepingLineEnds(stored, shown, old, replacement string) string {
	head, tail := change.SharedEnds(old, replacement)
	plain := replacement[head : len(replacement)-tail]
	withCR, usual := toCRLF(plain), mostlyCRLF(stored)

	// take consumes the stored bytes that n shown ones stand for.
	take := func(n int) (taken string) {
		end := 0
		for range n {
			if strings.HasPrefix(stored[end:], "\r\n") {
				end++
			}
			end++
		}
		taken, stored = stored[:end], stored[end:]
		return taken
	}
	var out strings.Builder
	var crlf bool
	lineEnd := len(stored) + 1 // how much is left at the end of the line that crlf is of
	for {
		before, after, found := strings.Cut(shown, old)
		if !found {
			return out.String() + stored
		}
		out.WriteString(take(len(before) + head))
		if len(stored) < lineEnd {
			line, _, ended := strings.Cut(stored, "\n")
			crlf, lineEnd = strings.HasSuffix(line, "\r") || !ended && usual, len(stored)-len(line)
		}
		take(len(old) - head - tail)
		if crlf {
			out.WriteString(withCR)
		} else {
			out.WriteString(plain)
		}
		out.WriteString(take(tail))
		shown = after
	}
}

func whyNoMatch(shown, old string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	switch {
	case secret.HasMark(old):
		return errRedacted
	case losesBytes(shown, old):
		return errNotUTF8
	case len(shown) <= maxDiffInput && strings.Contains(squeeze(shown), squeeze(old)):
		return errors.New("has old_string only with other spaces, tabs or line breaks; copy them exactly")
	}
	return errors.New("does not have old_string; read the file again and copy the text exactly, without the line numbers")
}
