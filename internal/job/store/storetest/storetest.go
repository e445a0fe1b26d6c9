// Package storetest is the contract test that every job store must pass.
package storetest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// An Opener opens a database for a server with this state folder.
type Opener func(t *testing.T, state string, hooks store.Hooks) store.Store

// Run tests a store against the contract. empty returns the opener of a new database.
func Run(t *testing.T, empty func(*testing.T) Opener) {
	for name, test := range map[string]func(*site){
		"a record comes back whole": comesBackWhole, "an ended task never changes": endIsFinal,
		"lists are paged": listsArePaged, "limits hold": limitsHold, "each task is claimed once": claimedOnce,
		"a dead server's tasks are adopted": adoption, "logs": logs, "expiry": expiry,
		"a task that was not started goes back": goesBack,
	} {
		t.Run(name, func(t *testing.T) { test(&site{T: t, open: empty(t), state: t.TempDir()}) })
	}
}

// A site is one machine on one database.
type site struct {
	*testing.T
	open  Opener
	state string
}

// A server is a store that has joined.
type server struct {
	store.Store
	t         *site
	offer     store.Offer
	claimable lifetime.Signal
	stop      func() error
}

const source = "source"

var roomy = store.Limits{Workers: 1, Queue: 1000}

func (t *site) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *site) join(workers int) *server {
	s := &server{t: t, offer: store.Offer{Source: source, Workers: workers, RunsOn: [][]string{nil}}, claimable: lifetime.NewSignal()}
	s.Store = t.open(t.T, t.state, store.Hooks{Changed: func(string) {}, Lost: func(store.Record) {}, Claimable: s.claimable.Notify})
	s.stop = sync.OnceValue(s.Close)
	t.Cleanup(func() { t.must(s.stop()) })
	t.must(s.Join(t.Context(), s.offer))
	return s
}

// Task returns a queued task.
func Task(id string) store.Record {
	r := store.Record{Source: source, Tool: "build", Principal: "ada", Command: true}
	r.Task = job.Task{ID: id, Progress: session.Progress{State: session.Working, Message: job.QueuedMessage}, Queued: true, Created: time.Now(), TTL: time.Hour}
	return r
}

func (s *server) add(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.t.must(s.Add(s.t.Context(), Task(id), roomy))
	}
}

// claim waits as a dispatcher does, until there is a task or ctx ends.
func (s *server) claim(ctx context.Context) (store.Record, bool) {
	for {
		r, ok, err := s.Claim(s.t.Context(), s.offer)
		if ok || err != nil {
			s.t.must(err)
			return r, true
		}
		select {
		case <-s.claimable:
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return r, false
		}
	}
}

func (s *server) claims(want string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	if r, _ := s.claim(ctx); r.ID != want || !r.Launching || r.Started.IsZero() || r.Queued {
		s.t.Fatalf("claimed %+v, want %s", r, want)
	}
}

func (s *server) end(id string, state session.TaskState) store.Record {
	r, err := s.Update(s.t.Context(), id, func(r *store.Record) { r.End(state, "ended", nil) })
	s.t.must(err)
	return r
}
