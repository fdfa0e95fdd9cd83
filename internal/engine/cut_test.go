package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"contenox/internal/store"
	"contenox/internal/tool"
	"contenox/internal/toolset"
)

// readMore keeps whole as a mission would, and returns the tool that reads it and a count of the bytes loaded.
func readMore(t *testing.T, whole string) (call func(offset int, pattern string) tool.Result, loaded *int) {
	blobs, loaded := keepCut(store.Blobs{}, "c1", whole), new(int)
	env := &tool.Env{Budget: 50_000, CutText: func(_ context.Context, id string) (*io.SectionReader, error) {
		return openCut(id, func(name string) ([]byte, error) {
			blob, kept := blobs[name]
			if *loaded += len(blob); !kept {
				return nil, store.ErrNotFound
			}
			return blob, nil
		})
	}}
	return func(offset int, pattern string) tool.Result {
		t.Helper()
		reader, _ := tool.BuiltIn(toolset.ReadMore)
		args, _ := json.Marshal(map[string]any{"id": "c1", "offset": offset, "pattern": pattern})
		prepared, err := reader.Prepare(t.Context(), env, args)
		if err != nil {
			t.Fatal(err)
		}
		result, err := prepared.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return result
	}, loaded
}

func TestPagesOfACutTextAddUpToIt(t *testing.T) {
	for _, size := range []int{1, pieceSize, pieceSize + 1, 2 * pieceSize, 3*pieceSize + 7} {
		whole := strings.Repeat("€", size/3) + strings.Repeat("x", size%3)
		call, _ := readMore(t, whole)
		var got strings.Builder
		for got.Len() < size {
			result := call(got.Len(), "")
			page := result.Text[:result.Page.To-result.Page.From]
			if got.WriteString(page); !utf8.ValidString(page) || result.Page.To != got.Len() {
				t.Fatalf("size %d: page %+v splits a character, or is out of place", size, result.Page)
			}
		}
		if got.String() != whole {
			t.Errorf("size %d: the pages differ from the text", size)
		}
	}
}

func TestAPageLoadsOnlyItsOwnPieces(t *testing.T) {
	call, loaded := readMore(t, strings.Repeat("€", 4*pieceSize))
	if page := call(3*pieceSize-1, "").Page; page.From != 3*pieceSize-3 || *loaded > 2*pieceSize+10 {
		t.Errorf("got %+v, from %d bytes loaded", page, *loaded)
	}
}

func TestASearchOfACutText(t *testing.T) {
	lines := strings.Repeat("1234567\n", pieceSize/8-1) + "an ERROR here\r\n"
	long := strings.Repeat("€", pieceSize) + "error" + strings.Repeat("x", 2*pieceSize) + "error"
	call, _ := readMore(t, lines+long)
	first := fmt.Sprintf("offset %d: an ERROR here\n", pieceSize-8)
	if got := call(0, "here$").Text; got != first {
		t.Errorf("across two pieces: got %q, want %q", got, first)
	}
	want := first + fmt.Sprintf("offset %d: %serror%s\noffset %d: %serror\n",
		len(lines)+3*pieceSize-198, strings.Repeat("€", 66), strings.Repeat("x", 195), len(lines+long)-205, strings.Repeat("x", 200))
	if got := call(0, "(?i)error").Text; got != want {
		t.Errorf("in a long line: got %q, want %q", got, want)
	}
	if got := call(len(lines), "ERROR").Text; got != "No match." {
		t.Errorf("past the match: got %q", got)
	}
	found := call(0, "^1").Text
	if want := fmt.Sprintf("[more matches; go on with offset %d]", 8*strings.Count(found, "\n")); !strings.HasSuffix(found, want) {
		t.Errorf("got %q, want %q", found[len(found)-80:], want)
	}
}
