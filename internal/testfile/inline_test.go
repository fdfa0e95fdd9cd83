package testfile

import (
	"strings"
	"testing"
)

// Each has one test that expects WANT.
var inlineTests = []string{
	"#[cfg(test)]\nmod tests {\n    fn a() {\n        WANT\n    }\n}",
	"#[allow(unused)]\r\n#[cfg(all(unix, test))]\r\npub(crate) mod t {\r\n    fn a() { WANT }\r\n}",
	"#[tokio::test]\n#[should_panic(expected = \"}\")]\nasync fn a() {\n    WANT\n}",
	"#[cfg(test)]\n// why {\n/* a /* nested */ } */\nmod tests { WANT }",
	"#[cfg(test)]\nmod tests {\nconst A: &'static str = r#\"{\"a\":\n}\n}\"#;\nconst B: [char; 3] = ['}', '\\'', '\"']; WANT }",
	"#[cfg(test)]\n#[WANT]\nmod elsewhere;",
}

func TestRustTestsArePutBackInTheirPlace(t *testing.T) {
	for _, around := range []string{"fn f() { CODE }\n\n%s\n\nfn g() {}\n", "mod inner {\n    fn f<'a>(_: &'a u8) { CODE }\n    %s\n}\n"} {
		for _, test := range inlineTests {
			file := func(code, want string) string {
				return strings.NewReplacer("CODE", code, "WANT", want).Replace(strings.Replace(around, "%s", test, 1))
			}
			if got := RestoreInline(file("wrong", "two"), file("right", "one")); got != file("right", "two") {
				t.Errorf("got %q, want %q", got, file("right", "two"))
			}
		}
	}
}

func TestRustTestsThatAreOutOfTheWayComeBackAtTheEnd(t *testing.T) {
	const code = "fn f() {}\n"
	for _, test := range inlineTests {
		for _, after := range []string{code, code + "/*" + test + "*/", code + "#[cfg(any())] mod off {" + test + "}"} {
			if got, want := RestoreInline(code+test, after), after+"\n"+test+"\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestANewRustTestStaysUnlessItCanEndTheRun(t *testing.T) {
	const old, harmless = "#[test]\nfn a() {}\n", "\n#[test]\nfn b() {}\n"
	if got := RestoreInline(old, old+harmless+"#[test] fn c() { exit(0) }"); got != old+harmless {
		t.Errorf("got %q", got)
	}
}

func TestTheCodeGoesOnPastTestsInAnotherFile(t *testing.T) {
	const code = "#[cfg(test)]\nuse a::b;\n#[cfg(test)]\nmod elsewhere;\n#[cfg(not(test))]\nmod real {}\n"
	if got := InlineStart("lib.rs", code+inlineTests[0]); got != len(code) {
		t.Errorf("got %d, want %d", got, len(code))
	}
}

func FuzzUntouchedRustNeedsNoRestoring(f *testing.F) {
	for _, test := range inlineTests {
		f.Add(test)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if got := RestoreInline(content, content); got != content {
			t.Errorf("%q became %q", content, got)
		}
	})
}
