package testfile

import "testing"

func TestRustTestsArePartedFromTheCode(t *testing.T) {
	const before, after = "#[cfg(test)]\nuse a::b;\n#[cfg(test)]\nmod elsewhere;\nfn f() {\n}\n", "fn g() {\n}\n"
	for _, tests := range []string{
		"#[cfg(test)]\nmod tests {\n    fn a() {\n    }\n}\n",
		"#[allow(unused)]\r\n#[cfg(all(test, unix))]\r\npub(crate) mod t {\r\n    fn a() {}\r\n}\r\n",
		"#[tokio::test]\n#[should_panic]\nasync fn a() {\n    b();\n}\n#[test] fn c() { d(); }\n",
	} {
		code, got := Inline("lib.rs", before+tests+after)
		if code != before+after || got != tests || InlineStart("lib.rs", before+tests) != len(before) {
			t.Errorf("%q gives the code %q and the tests %q", tests, code, got)
		}
	}
}
