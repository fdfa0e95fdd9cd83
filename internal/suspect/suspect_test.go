package suspect

import (
	"slices"
	"testing"
)

func TestAFaultOutsideAnyFunctionShowsTheTestsSubject(t *testing.T) {
	files := map[string]string{
		"other.py":     "rate = 3\n",
		"cart.py":      "import other\ntotal = 1\n",
		"test_cart.py": "import cart\nassert cart.total == 2\n",
	}
	tree := Tree{Files: []string{"other.py", "cart.py", "test_cart.py"}, Read: func(file string) string { return files[file] }}
	got := Find(`  File "test_cart.py", line 2, in <module>`, tree, 1000)
	if want := []Excerpt{{"test_cart.py", 1, 2, "", false}, {"cart.py", 1, 2, "", true}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAColouredFailureInAHelperLeadsToWhatTheTestIsNamedAfter(t *testing.T) {
	files := map[string]string{
		"cart.py":      "def tax(n):\n    return n * 2\n\ndef total(n):\n    return n + 1\n",
		"test_cart.py": "def same(a, b):\n    assert a == b\n",
	}
	tree := Tree{Files: []string{"cart.py", "test_cart.py"}, Read: func(file string) string { return files[file] }}
	got := Find("test_total\n\x1b[31mtest_cart.py\x1b[0m:2: AssertionError", tree, 1000)
	if want := (Excerpt{"cart.py", 4, 5, "total", true}); len(got) != 2 || got[1] != want {
		t.Errorf("got %v, want the test and %v", got, want)
	}
}

func FuzzAnyReplyGivesVariants(f *testing.F) {
	const code = "// Sum adds.\nfunc Sum(a, b int) int {\n\tif a > 0 {\n\t\treturn a - b\n\t}\n\n\treturn 0\n}"
	f.Add(code, "```go\nfunc Sum(a, b int) int {\n    if a > 0 {\n        return a + b\n    }\n    b++\n}\n```")
	f.Add(code, "return 1")
	f.Add("x = 1 /* a\nb */", "")
	f.Fuzz(func(t *testing.T, code, reply string) {
		for _, e := range []Excerpt{{File: "a.go", Name: "Sum"}, {File: "a.py"}} {
			variants := e.Variants(code, reply)
			for _, doubt := range e.Doubts(code) {
				variants = append(variants, doubt.Variants(code, reply)...)
			}
			if slices.Contains(variants, code) {
				t.Errorf("%q changes nothing, and is offered", reply)
			}
		}
	})
}

func TestCodeThatNoCallNamesIsFound(t *testing.T) {
	files := map[string]string{
		"cart.py": "class Cart:\n    def __init__(self):\n        self.n = 1\n\n    def total(self):\n        return self.n + 0\n\n" +
			"def unused():\n    return 2\n",
		"stock.py":     "def reserve(n):\n    if n > 0:\n        raise Error('none of it is left')\n",
		"test_cart.py": "def test_total():\n    assert make().total() == 0\n",
	}
	tree := Tree{Files: []string{"cart.py", "stock.py", "test_cart.py"}, Read: func(file string) string { return files[file] }}
	names := func(excerpts []Excerpt) (names []string) {
		for _, e := range excerpts[1:] {
			names = append(names, e.Name)
		}
		return names
	}
	const output = "test_cart.py:2: Error: none of it is left"
	if got, want := names(Find(output, tree, 1000)), []string{"total", "reserve", "__init__"}; !slices.Equal(got, want) {
		t.Errorf("Find gives %v, want %v", got, want)
	}
	if got, want := names(FindMore(output, tree, 1000)), []string{"total", "reserve", "__init__", "unused"}; !slices.Equal(got, want) {
		t.Errorf("FindMore gives %v, want %v", got, want)
	}
}
