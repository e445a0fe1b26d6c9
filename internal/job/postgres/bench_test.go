//go:build cluster && unix

package postgres

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/belay/belay/internal/job/postgres/pgtest"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// besideRiver returns a store that has not joined, and a bare River on its connections.
func besideRiver(b *testing.B, work func()) (*Store, *river.Client[pgx.Tx]) {
	s, err := Open(b.Context(), Options{Address: pgtest.Start(b).Database(b), State: b.TempDir()})
	must(b, err)
	b.Cleanup(func() { must(b, s.Close()) })
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[delivery]) error {
		work()
		return nil
	}))
	bare, err := river.NewClient(riverpgxv5.New(s.pool), &river.Config{
		Schema: schema, Logger: riverLogger(), Workers: workers, FetchCooldown: time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1}},
	})
	must(b, err)
	return s, bare
}

func BenchmarkRiverInsertToStart(b *testing.B) {
	started := make(chan struct{})
	_, bare := besideRiver(b, func() { started <- struct{}{} })
	must(b, bare.Start(b.Context()))
	took := make([]float64, 60)
	for i := range took {
		time.Sleep(50 * time.Millisecond) // so that it is idle
		began := time.Now()
		_, err := bare.Insert(b.Context(), delivery{}, nil)
		must(b, err)
		<-started
		took[i] = time.Since(began).Seconds() * 1000
	}
	must(b, bare.Stop(b.Context()))
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2], "median-ms")
}

// The three take turns, so that the machine's load weighs on them alike. A turn fills the default queue.
func BenchmarkAccept(b *testing.B) {
	const turns, clients, each = 100, 8, 4
	s, bare := besideRiver(b, nil)
	add := func(queue int) func() error {
		return func() error { return s.Add(b.Context(), storetest.Task(rand.Text()), store.Limits{Queue: queue}) }
	}
	ways := map[string]func() error{
		"default-queue": add(clients * each), "large-queue": add(1_000_000),
		"river": func() error {
			_, err := bare.Insert(b.Context(), delivery{rand.Text()}, nil)
			return err
		},
	}
	took := map[string]time.Duration{}
	for range turns {
		for name, accept := range ways {
			began := time.Now()
			var adding sync.WaitGroup
			for range clients {
				adding.Go(func() {
					for range each {
						if err := accept(); err != nil {
							b.Error(err)
						}
					}
				})
			}
			adding.Wait()
			took[name] += time.Since(began)
			must(b, s.tasks.db.exec(b.Context(), "UPDATE belay.tasks SET delivery = NULL WHERE delivery IS NOT NULL"))
		}
	}
	for name, all := range took {
		b.ReportMetric(turns*clients*each/all.Seconds(), name+"/s")
	}
}
