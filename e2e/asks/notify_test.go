package asks

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"

	. "contenox/e2e/rig"
)

type notification struct {
	Text, Event, Mission, Status, Ask, Summary string
	Seq                                        int
}

const hookPath = "/hooks/a-credential-in-the-path"

// webhook sets notify-url to a server that keeps each body and then has answer reply.
func webhook(w *World, answer http.HandlerFunc) <-chan notification {
	received := make(chan notification, 16)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		var n notification
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &n); err != nil || r.Header.Get("Content-Type") != "application/json" {
			w.T.Errorf("the webhook got a %s of %q", r.Method, body)
		}
		received <- n
		answer(rw, r)
	}))
	w.T.Cleanup(server.Close)
	w.Run("config", "set", "notify-url", server.URL+hookPath).Exits(0)
	return received
}

// deadWebhook sets notify-url to a port that the test holds and does not listen on.
func deadWebhook(w *World) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	w.Must(err)
	w.T.Cleanup(func() { _ = syscall.Close(fd) })
	syscall.CloseOnExec(fd)
	w.Must(syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(fd)
	w.Must(err)
	w.Run("config", "set", "notify-url", fmt.Sprintf("http://127.0.0.1:%d%s", address.(*syscall.SockaddrInet4).Port, hookPath)).Exits(0)
}

func accept(http.ResponseWriter, *http.Request) {}

func TestTheWebhookHearsOfAsksAndEndings(t *testing.T) {
	t.Parallel()
	w := world(t, Call("mission_ask", "question", "<!channel> see <https://example.invalid|this> & that?"), unchanged)
	received := webhook(w, accept)
	run := w.Start("run", "do it")

	ask := <-received
	Equal(t, ask.Event, "ask")
	Has(t, ask.Text, "&lt;!channel&gt; see &lt;https://example.invalid|this&gt; &amp; that?", "approvals show "+ask.Ask)
	Lacks(t, ask.Text, "<", ">")
	Has(t, ask.Summary, "<!channel>")
	w.Run("approvals", "respond", ask.Ask, "--answer", "no").Exits(0)

	ended := <-received
	Equal(t, ended.Event+" "+ended.Status, "ended unchanged")
	Equal(t, ended.Mission, run.Wait().Exits(0).Mission())
	Equal(t, ended.Seq > ask.Seq, true)
	Equal(t, len(received), 0)
}

func TestTheWebhookHearsOfAStepThatIsSkipped(t *testing.T) {
	t.Parallel()
	steps := []map[string]any{{"title": "Write the notes", "check": "test -s notes.txt"}}
	w := world(t, Call("submit_plan", "steps", steps), writeNotes)
	w.Run("plan", "new", "write notes").Exits(0)
	w.Run("plan", "next", "--policy", "default", "--on-ask", "park").Exits(4)
	received := webhook(w, accept)
	w.Run("plan", "skip", "1").Exits(0)
	Equal(t, (<-received).Status, "abandoned")
}

func TestTheWebhookHearsOfAStopButNotOfAnAskThatNobodyCanAnswer(t *testing.T) {
	t.Parallel()
	w := world(t, writeNotes)
	mission, _ := park(w)
	received := webhook(w, accept)
	w.Run("mission", "stop", mission).Exits(0)
	Equal(t, (<-received).Status, "abandoned")
	w.Run("run", "do it", "--on-ask", "deny").Exits(3)
	Equal(t, (<-received).Event, "ended")
	Equal(t, len(received), 0)
}

func TestAFailingWebhookIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	for warning, answer := range map[string]http.HandlerFunc{
		"connection refused": nil,
		"did not answer":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"500":                func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusInternalServerError) },
		"302":                func(rw http.ResponseWriter, r *http.Request) { http.Redirect(rw, r, "/login", http.StatusFound) },
	} {
		t.Run(warning, func(t *testing.T) {
			t.Parallel()
			w := world(t, addItem)
			if answer == nil {
				deadWebhook(w)
			} else {
				webhook(w, answer)
			}
			run := w.Start("run", "do it")
			w.Run("approvals", "respond", run.Ask(), "--approve").Exits(0)
			result := run.Wait().Exits(0).Says("warning: notify-url", warning)
			Equal(t, result.Stdout, "Done.\n")
			Equal(t, w.Read("list.txt"), "item\nEND\n")
			Lacks(t, result.Stderr, hookPath)
		})
	}
}

func TestABusyWebhookIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Model.Play(Say("Done."))
	var tries atomic.Int32
	received := webhook(w, func(rw http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) == 1 {
			rw.Header().Set("Retry-After", "0")
			rw.WriteHeader(http.StatusTooManyRequests)
		}
	})
	Lacks(t, w.Run("run", "do it").Stderr, "notify-url")
	Equal(t, len(received), 2)
	Equal(t, <-received, <-received)
}
