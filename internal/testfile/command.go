package testfile

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
)

// What Command returns for Go, and how it ends for Python.
const (
	GoTest = "go test ./..."
	Pytest = " -m pytest -q -x"
)

// Command returns the command that runs a project's tests, or "" where that is not plain.
func Command(files fs.FS) string {
	has := func(glob string) bool {
		matches, _ := fs.Glob(files, glob) // the patterns are sound
		return len(matches) > 0
	}
	switch {
	case has("go.mod"):
		return GoTest
	case has("Cargo.toml"):
		return "cargo test --offline"
	case hasTestScript(files):
		return "npm test"
	case slices.ContainsFunc(pytestSigns, has):
		python := "python3"
		if has(".venv/bin/python") {
			python = ".venv/bin/python"
		}
		// Else the tests would import an installed copy, and never see the workspace's code.
		if has("src") {
			python = "PYTHONPATH=src " + python
		}
		return python + Pytest
	}
	return ""
}

var pytestSigns = []string{"pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py", "*/test*/test_*.py"}

func hasTestScript(files fs.FS) bool {
	var manifest struct{ Scripts struct{ Test string } }
	data, err := fs.ReadFile(files, "package.json")
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return false
	}
	// `npm init` writes one that only fails.
	return manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}
