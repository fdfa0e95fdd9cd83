package testfile

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"contenox/internal/citest"
)

// In each project the first test always fails, and the second fails once RIGHT in its file is no longer 1.
func TestNewFailureRunsOnlyTheTestThatAChangeBreaks(t *testing.T) {
	for _, c := range []struct{ program, manifest, settings, file, tests string }{
		{"go", "go.mod", "module cart\n", "cart_test.go", `package cart
import "testing"
func TestSumOnline(t *testing.T) { t.Fail() }
func TestSum(t *testing.T) { t.Run("small", func(t *testing.T) { if RIGHT != 1 { t.Fail() } }) }`},
		{"pytest", "pytest.ini", "", "test_cart.py", `import pytest
def test_sum_online(): assert False
class TestCart:
    @pytest.mark.parametrize("name", ["a b", "$c"])
    def test_sum(self, name): assert RIGHT == 1`},
		{"cargo", "Cargo.toml", "[package]\nname = 'cart'\nversion = '0.1.0'\n[lib]\npath = 'lib.rs'\n", "lib.rs", `
#[test] fn sum_online() { panic!() }
#[test] fn sum() { assert_eq!(RIGHT, 1) }`},
	} {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			citest.Need(t, c.program)
			project := func(right string) string {
				dir := t.TempDir()
				files := fstest.MapFS{
					c.manifest: {Data: []byte(c.settings)},
					c.file:     {Data: []byte(strings.ReplaceAll(c.tests, "RIGHT", right))},

					"extra/test_optional.py": {Data: []byte("import not_installed\n")},
				}
				if err := os.CopyFS(dir, files); err != nil {
					t.Fatal(err)
				}
				return dir
			}
			runIn := func(dir, line string) (output string, passed bool) {
				shell := exec.CommandContext(t.Context(), "sh", "-c", line)
				shell.Dir = dir
				printed, err := shell.CombinedOutput()
				return string(printed), err == nil
			}
			sound, broken := project("1"), project("2")
			suite := Exhaustive(Command(os.DirFS(sound)))
			before, _ := runIn(sound, suite)
			after, _ := runIn(broken, suite)
			if same := NewFailure(suite, before, before); same != "" {
				t.Errorf("nothing changed, and yet it gave %q", same)
			}
			narrowed := NewFailure(suite, before, after)
			if narrowed == "" {
				t.Fatalf("no new failure is seen in:\n%s", after)
			}
			if output, passed := runIn(sound, narrowed); !passed {
				t.Errorf("%s fails before the change:\n%s", narrowed, output)
			}
			if output, passed := runIn(broken, narrowed); passed {
				t.Errorf("%s passes after the change:\n%s", narrowed, output)
			}
		})
	}
}
