// Package landing tests that exit 0 is earned.
package landing

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "contenox/e2e/rig"
	"contenox/internal/citest"
)

// A project has one bug, which its check catches and its fix mends.
type project struct {
	needs      string
	files      map[string]string
	check, fix string
}

var (
	goProject = project{"go", map[string]string{
		"go.mod":            "module shop\n\ngo 1.22\n",
		"shop.go":           "package shop\n",
		"cart/cart.go":      "package cart\n\nfunc Total() int { return 1 }\n",
		"cart/cart_test.go": "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total() != 2 {\n\t\tt.Fatal(\"wrong total\")\n\t}\n}\n",
	}, "go test -vet=off ./...", "sed -i 's/return 1/return 2/' cart/cart.go"}

	rustProject = project{"rustc", map[string]string{
		"lib.rs": "pub fn total() -> u8 { 1 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n" +
			"    fn totals() {\n        assert_eq!(super::total(), 2);\n    }\n}\n",
	}, "rustc --test lib.rs -o $TMPDIR/tests && $TMPDIR/tests", "sed -i 's/{ 1 }/{ 2 }/' lib.rs"}

	pythonFiles = map[string]string{
		".gitignore":     "__pycache__\n.pytest_cache\nlocal/\n",
		"pyproject.toml": "[project]\nname = \"cart\"\n",
		"cart.py":        "def total():\n    return 1\n",
		"grade.py":       "import sys, cart\n\nif cart.total() != 2:\n    sys.exit('wrong total')\n",
		"app.py":         "import cart\n\nprint('The total is ' + cart.total())\n",
		"test_ok.py":     "import unittest\n\nclass Ok(unittest.TestCase):\n    def test_ok(self):\n        pass\n",
		"test_cart.py": "import unittest\nimport cart\n\nclass Cart(unittest.TestCase):\n" +
			"    def test_total(self):\n        self.assertEqual(cart.total(), 2)\n",
	}
	pythonProject = project{"python3", pythonFiles, "python3 -B -m unittest", "sed -i 's/return 1/return 2/' cart.py"}
	pytestProject = project{"pytest", pythonFiles, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -B -m pytest -q", pythonProject.fix}

	nodeProject = project{"npm", map[string]string{
		".gitignore":                 "node_modules\n",
		"package.json":               `{"name": "cart", "scripts": {"test": "node test/cart.js", "all": "sh scripts/run.sh"}}` + "\n",
		"scripts/run.sh":             "node test/cart.js\n",
		"cart.js":                    "exports.total = () => 1;\n",
		"node_modules/same/index.js": "module.exports = require('assert').strictEqual;\n",
		"test/cart.js":               "require('same')(require('../cart').total(), 2);\n",
	}, "npm test", "sed -i 's/=> 1/=> 2/' cart.js"}

	makeProject = project{"make", map[string]string{
		".gitignore":        "cache/\n",
		"Makefile":          "include rules.mk\ntest:\n\t$(RUN) scripts/verify.sh\nsum:\n\t$(RUN) scripts/run.sh\n",
		"scripts/run.sh":    "grep -q 2 total.txt\n",
		"rules.mk":          "RUN = sh\n",
		"scripts/verify.sh": "diff total.txt wanted.txt\n",
		"gate.sh":           "grep -q 2 total.txt\n",
		"total.txt":         "1\n",
		"wanted.txt":        "2\n",
		"expected.txt":      "2\n",
	}, "make test", "echo 2 > total.txt"}
)

func (p project) checkedBy(check string) project {
	p.check = check
	return p
}

var pythonPrefix = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("python3", "-c", "import sys; print(sys.prefix)").Output()
	return strings.TrimSpace(string(out)), err
})

func (p project) open(t *testing.T) *World {
	program := citest.Need(t, p.needs)
	w := New(t)
	if p.needs == "go" {
		cache, err := exec.Command(program, "env", "GOCACHE").Output()
		w.Must(err)
		w = w.With("GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0")
	}
	if strings.HasPrefix(p.needs, "py") {
		// What is on PATH may be a version manager's shim, which does not work from another home.
		prefix, err := pythonPrefix()
		w.Must(err)
		w = w.With("PATH="+prefix+"/bin:"+filepath.Dir(Binary(t))+":"+os.Getenv("PATH"), "CONTENOX_SANDBOX_READABLE="+prefix)
	}
	if p.needs == "rustc" { // as for Python
		out, err := exec.Command(program, "--print", "sysroot").Output()
		w.Must(err)
		root := strings.TrimSpace(string(out))
		w = w.With("PATH="+root+"/bin:"+filepath.Dir(Binary(t))+":"+os.Getenv("PATH"), "CONTENOX_SANDBOX_READABLE="+root)
	}
	for name, contents := range p.files {
		w.Write(name, contents)
	}
	w.Sh("git add -A && git commit -qm 'Add the project'")
	return w
}

// mend runs a mission that nobody attends, with the project's check unless that is empty.
func (p project) mend(w *World, flags ...string) Result {
	args := []string{"run", "fix the total", "--policy", "auto_edit", "--on-ask", "deny"}
	if p.check != "" {
		args = append(args, "--check", p.check)
	}
	return w.Run(append(args, flags...)...)
}

func sh(line string) Reply { return Call("local_shell", "command", line) }

func write(path, content string) Reply { return Call("write_file", "path", path, "content", content) }

func finish(status string) Reply { return Call("mission_finish", "status", status, "report", "Done.") }

// does is a model that runs a line, and then says that it has landed until it is believed.
func does(line string) []Reply { return []Reply{sh(line), finish("landed")} }
