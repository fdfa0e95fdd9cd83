package fleet

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	. "contenox/e2e/rig"
	"contenox/internal/pgtest"
)

// behindProxy returns a world that reaches the store through a listener, so that closing it is an outage.
func behindProxy(w *World) (*World, net.Listener) {
	address, err := url.Parse(location(w))
	w.Must(err)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func(database string) {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			if server, err := net.Dial("tcp", database); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}(address.Host)
	address.Host = proxy.Addr().String()
	return w.With("CONTENOX_DB=" + address.String()), proxy
}

// The server goes down in the middle of each mission's write, and stays away
// from that worker for longer than the lease.
func TestAnOutageLongerThanTheLeaseDropsNoWrite(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database := server.Database(t)
	w := New(t).With("CONTENOX_DB=" + database + "&lease=2s")
	w.Model.Play(Call("local_shell", "command", "echo once >> README.md; echo once >> new.txt", "write", true), done("Done."))
	_, ids := queueMany(w, 4, "--policy", "auto_edit")

	// Two missions are held before their sets are journalled, and two once those are applied.
	holder, err := pgx.Connect(t.Context(), database)
	w.Must(err)
	// The lock lasts as long as the connection, which the garbage collector would close once nothing refers to it.
	defer func() { _ = holder.Close(t.Context()) }()
	_, err = holder.Exec(t.Context(), fmt.Sprintf(`SELECT pg_advisory_lock(1);
		CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
		CREATE TRIGGER hold BEFORE INSERT ON events FOR EACH ROW
		WHEN (NEW.kind = CASE WHEN NEW.mission IN ('%s', '%s') THEN 'started' ELSE 'finished' END) EXECUTE FUNCTION hold()`, ids[0], ids[1]))
	w.Must(err)
	cutOff, proxy := behindProxy(machine(w))
	startWorker(cutOff)
	awaitStore(w, "SELECT count(*) >= 4 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
	w.Must(proxy.Close())
	server.Restart(t)

	startWorker(machine(w))
	for _, id := range ids {
		w.Run("mission", "wait", id).Exits(0)
		w.Run("mission", "apply", id).Exits(0)
		Equal(t, w.Sh("cat README.md new.txt; git reset -q --hard; git clean -qf"), "# Sample\nonce\nonce\n")
		log := w.Sh("contenox mission log " + id)
		Equal(t, strings.Count(log, " resumed ") >= 2, true)
		Lacks(t, strings.ReplaceAll(log, "cost unknown", ""), "unknown")
	}
}
