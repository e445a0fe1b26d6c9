//go:build cluster && unix

package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/postgres/pgtest"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
)

func TestContract(t *testing.T) {
	server := pgtest.Start(t)
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		address := server.Database(t)
		return func(t *testing.T, state string, hooks store.Hooks) store.Store {
			s, err := Open(t.Context(), Options{Address: address, State: state, Lease: time.Minute, Hooks: hooks})
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
	})
}

func TestOpen(t *testing.T) {
	server := pgtest.Start(t)
	address := server.Database(t)
	open := func(address string) error {
		s, err := Open(t.Context(), Options{Address: address, State: t.TempDir()})
		if err != nil {
			return err
		}
		return s.Close()
	}
	var opening sync.WaitGroup
	for range 5 {
		opening.Go(func() {
			if err := open(address); err != nil {
				t.Errorf("one of several that migrate at once: %v", err)
			}
		})
	}
	opening.Wait()
	pgtest.Exec(t, address, "UPDATE belay.service SET version = 99")
	for address, want := range map[string]string{
		address: "version 99, from a newer belay",
		strings.Replace(address, pgtest.Password, pgtest.Password+"-not", 1):                                       "password authentication failed",
		strings.Replace(address, pgtest.Password, pgtest.Password+"/%", 1):                                         "cannot be read",
		strings.Replace(address, pgtest.Password, "x@127.0.0.1:"+strconv.Itoa(server.Port)+"/"+pgtest.Password, 1): "cannot be read",
	} {
		if err := open(address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// River uses the pool as these do, with no deadline.
func TestSilenceOnEitherSideEnds(t *testing.T) {
	t.Parallel()
	address := pgtest.Start(t).Database(t)
	pool, err := connect(t.Context(), address)
	must(t, err)
	defer pool.Close()
	abandoned, err := pool.Begin(t.Context())
	must(t, err)
	defer func() { _ = abandoned.Rollback(context.Background()) }() // the database has ended it
	_, err = abandoned.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
	must(t, err)
	if _, err := pool.Exec(t.Context(), "SELECT pg_sleep(60)"); !pgconn.Timeout(err) {
		t.Errorf("a statement that gets no answer: got %v, want a timeout", err)
	}
	pgtest.Exec(t, address, "SET lock_timeout = '1min'; SELECT pg_advisory_xact_lock(1)")
}

func TestLeaseStartsAnewWithTheDatabase(t *testing.T) {
	t.Parallel()
	address := pgtest.Start(t).Database(t)
	s, err := Open(t.Context(), Options{Address: address, State: t.TempDir()})
	must(t, err)
	defer func() { must(t, s.Close()) }()
	must(t, s.Add(t.Context(), storetest.Task("a"), store.Limits{Queue: 1}))
	pgtest.Exec(t, address, `UPDATE belay.tasks SET delivery = NULL, machine = 'silent';
		INSERT INTO belay.machines VALUES ('judge', 1, '1 day', now(), now() - interval '1 day'), ('silent', 1, '1 hour', now() - interval '2 hours', now() - interval '1 day')`)
	s.machine.id = "judge"
	lost := 0
	m := maintenance{db: s.tasks.db, claims: s.claims, lost: func(store.Record) { lost++ }}
	if must(t, m.failLost(t.Context())); lost != 0 {
		t.Fatal("a task was failed before its machine had a lease's time to reach the database")
	}
	pgtest.Exec(t, address, "UPDATE belay.machines SET lease = '1 ms' WHERE id = 'silent'")
	if must(t, m.failLost(t.Context())); lost != 1 {
		t.Errorf("%d tasks were failed once the lease had run out", lost)
	}
}

func TestCallsAtOnceFillTheQueueExactly(t *testing.T) {
	s, err := Open(t.Context(), Options{Address: pgtest.Start(t).Database(t), State: t.TempDir()})
	must(t, err)
	defer func() { must(t, s.Close()) }()
	var accepted atomic.Int64
	for queue := 3; queue <= 90; queue += 3 {
		var adding sync.WaitGroup
		for range 8 {
			adding.Go(func() {
				if err := s.Add(t.Context(), storetest.Task(rand.Text()), store.Limits{Queue: queue}); err == nil {
					accepted.Add(1)
				} else if !errors.Is(err, job.ErrFull) {
					t.Error(err)
				}
			})
		}
		if adding.Wait(); accepted.Load() != int64(queue) {
			t.Fatalf("a queue of %d has taken %d tasks", queue, accepted.Load())
		}
	}
}
