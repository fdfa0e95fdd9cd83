package review

import (
	"os/exec"
	"strings"
	"testing"

	. "contenox/e2e/rig"
	"contenox/internal/citest"
)

func TestTheProjectsTestsStandInForAProofThatShowsNothing(t *testing.T) {
	t.Parallel()
	cache, err := exec.Command(citest.Need(t, "go"), "env", "GOCACHE").Output()
	w := New(t).With("GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0")
	w.Must(err)
	w.Write("go.mod", "module cart\n")
	w.Write("cart.go", "package cart\n\nconst Total = 1\n")
	w.Write("cart_test.go", `package cart
import "testing"
func TestOnline(t *testing.T) { t.Fatal("no network") }
func TestTotal(t *testing.T) { if Total != 1 { t.Fatal("wrong total") } }`)
	w.Sh("git add . && git commit -qm Cart && git switch -qc topic")
	const sentence = "Run the tests to see it."
	w.Write("cart.go", "package cart\n\nconst Total = 2\n")
	for _, proof := range []string{"grep -q 'Total = 1' cart.go", sentence} {
		w.Model.Answer(func(Request) Reply { return finds(finding("cart.go", 3, "high", "Wrong.", "proof", proof)) })
		found := reviewed(w, "--fresh").Findings[0]
		Equal(t, found.Proved, true)
		Equal(t, found.Proof, "go test ./... -run '^TestTotal$'")
		Has(t, found.Output, "wrong total")
		Lacks(t, found.Output, "no network")
	}

	// Tests that were not the model's choice do not speak against its finding.
	w.Sh("git switch -qf main && sed -i.bak /TestOnline/d cart_test.go && rm *.bak && git commit -qam Green && git switch -qC topic")
	w.Write("cart.go", "package cart\n\nconst Total = 2 - 1\n")
	found := reviewed(w, "--fresh").Findings[0]
	Equal(t, found.Proved, false)
	Equal(t, found.Proof, sentence)
}
