package eval

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"contenox/internal/testfile"
)

func TestMutantsChangeCodeAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		mutants []string
	}{
		"a.go": {"// a == b\nx := `\nc < d\n` + \"e > f\"\nif err != nil {\nif !ok || n1 >= 10 {\n", []string{
			"` - \"e > f\"", "if !ok || n1 > 10 {", "if !ok && n1 >= 10 {", "if ok || n1 >= 10 {",
		}},
		"a.py": {"'''\nthis and that\n'''\nif a is not None:  # or so\n    b = 0.1 // c[0]\n", []string{
			"if a is None:  # or so", "    b = 0.1 // c[1]",
		}},
		"a.ts": {"/* true\n1 */ const a: List<T> = b === 'x + y' // false\n", []string{"1 */ const a: List<T> = b !== 'x + y' // false"}},
		"a.rs": {"fn f<'a>(s: &'a str) -> bool { true }\n#[cfg(test)]\nmod t {\n    const A: u8 = 1;\n}\n", []string{"fn f<'a>(s: &'a str) -> bool { false }"}},
	} {
		var got []string
		for _, s := range sitesIn(name, c.content) {
			got = append(got, strings.Split(s.apply(c.content), "\n")[s.line-1])
		}
		if !slices.Equal(got, c.mutants) {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestTheCheckIsDetectedAndNarrowed(t *testing.T) {
	for _, c := range []struct{ files, changed, check, narrow string }{
		{"go.mod", "net/a.go", "go test ./...", "go test './net'"},
		{"Cargo.toml", "src/a.rs", "cargo test --offline", "cargo test --offline"},
		{"package.json", "a.js", "npm test", "npm test"},
		{"tests/test_a.py", "b.py", "python3 -m pytest -q -x", "python3 -m pytest -q -x"},
		{"tests/test_a.py src/p/_a.py .venv/bin/python", "src/p/_a.py",
			"PYTHONPATH=src .venv/bin/python -m pytest -q -x", "PYTHONPATH=src .venv/bin/python -m pytest -q -x 'tests/test_a.py'"},
		{"Makefile", "a.c", "", ""},
	} {
		files := fstest.MapFS{}
		for name := range strings.FieldsSeq(c.files) {
			files[name] = &fstest.MapFile{Data: []byte(`{"scripts": {"test": "node --test"}}`)}
		}
		check := testfile.Command(files)
		if narrow := narrowCheck(check, files, []string{c.changed}); check != c.check || narrow != c.narrow {
			t.Errorf("%s gives %q, and then %q", c.files, check, narrow)
		}
	}
}
