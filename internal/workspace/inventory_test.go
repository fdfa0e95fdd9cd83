package workspace

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"contenox/internal/gittest"
	"contenox/internal/policy"
)

func TestOnlyAFileThatCouldHoldASecretIsMissed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it takes inotify")
	}
	repo := gittest.New(t)
	repo.Commit("Start", "gradle.properties", "caching=true\n", "pip.conf", "password=a1b2c3d4e5\n")
	w, err := Open(repo.Dir)
	repo.Must(err)
	t.Cleanup(func() { repo.Must(w.Close()) })
	envelope, err := policy.Load(policy.Frozen{Name: "test", Content: `{"rules": []}`})
	repo.Must(err)
	inventory := w.Inventory(envelope)
	inventory.Watch()
	_, err = inventory.Refresh(t.Context())
	repo.Must(err)

	for _, name := range []string{"gradle.properties~", "notes.txt", "pip.conf~", ".npmrc", ".env"} {
		repo.Must(os.WriteFile(w.path(name), nil, 0o600))
		repo.Must(os.Remove(w.path(name)))
	}
	inventory.Expire()
	_, err = inventory.Refresh(t.Context())
	repo.Must(err)
	if got, want := slices.Sorted(slices.Values(inventory.Vanished())), []string{".env", ".npmrc", "pip.conf~"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
