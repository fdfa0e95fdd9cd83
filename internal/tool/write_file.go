package tool

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"contenox/internal/toolset"
)

// maxJudgedContent keeps big files out of the call that the journal records.
const maxJudgedContent = 4 << 10

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

var writeFileTool = Define(toolset.WriteFile,
	"Create a file and its folders, or replace one you read.", prepareWrite)

func prepareWrite(ctx context.Context, env *Env, args writeArgs) (*Prepared, error) {
	if args.Path == "" || strings.HasSuffix(args.Path, "/") {
		return nil, &BadArguments{"path must name a file; its folders are made along with it"}
	}
	rel, err := writable(ctx, env, args.Path)
	if err != nil {
		return nil, err
	}
	call := fileCall(toolset.WriteFile, rel)
	if len(args.Content) < maxJudgedContent {
		call.Args["content"] = args.Content
	}
	replace := func(old string, _ bool) (string, error) {
		if losesBytes(old, args.Content) {
			return "", errNotUTF8
		}
		if mostlyCRLF(old) {
			return toCRLF(args.Content), nil
		}
		return args.Content, nil
	}
	return fileChange{call, rel, replace, true, [2]string{"", args.Content}}.prepare(ctx, env)
}

// losesBytes reports whether written holds the stand-ins that read_file showed
// for bytes of old.
func losesBytes(old, written string) bool {
	return strings.Contains(written, "\uFFFD") && !utf8.ValidString(old)
}

var errNotUTF8 = errors.New("was not changed: it has bytes that are not UTF-8, shown to you as \uFFFD. " +
	"Use edit_file on the text before or after them, and keep that character out of both strings")
