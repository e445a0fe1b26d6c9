//go:build cluster && unix

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/belay/belay/internal/job/postgres/pgtest"
)

func since(began time.Time) float64 { return time.Since(began).Seconds() * 1000 }

// median returns that of so many measurements.
func median(rounds int, measure func() float64) float64 {
	all := make([]float64, rounds)
	for i := range all {
		all[i] = measure()
	}
	slices.Sort(all)
	return all[rounds/2]
}

// From a call to a front until the command's first act on another machine.
func BenchmarkCallToStart(b *testing.B) {
	s := newService(b)
	front := s.machine("front", "workers: 0").up()
	s.machine("worker", "").up()
	name := filepath.Join(s.dir, "pipe.ran")
	must(b, syscall.Mkfifo(name, 0o600))
	pipe, err := os.OpenFile(name, os.O_RDWR, 0)
	must(b, err)
	defer pipe.Close()
	b.ReportMetric(median(60, func() float64 {
		time.Sleep(150 * time.Millisecond) // so that the servers are idle
		began := time.Now()
		front.start("quick", "pipe")
		_, err := pipe.Read(make([]byte, 100))
		must(b, err)
		return since(began)
	}), "median-ms")
}

// From a call that changes a task on one server until another server's client is told.
func BenchmarkStatusToAnotherServer(b *testing.B) {
	s := newService(b)
	one, other := s.machine("one", "workers: 0").up(), s.machine("other", "workers: 0").up()
	b.ReportMetric(median(60, func() float64 {
		id := one.start("quick", "a")
		pushed := other.listen(id)
		awaitPush(b, pushed, "working")
		began := time.Now()
		one.insist("tasks/cancel", params{TaskID: id})
		awaitPush(b, pushed, "cancelled")
		return since(began)
	}), "median-ms")
}

// Eight clients call a front, over HTTP. The store's package measures the store alone, beside River.
func BenchmarkCalls(b *testing.B) {
	const clients, each = 8, 250
	front := newService(b).machine("front", "workers: 0\nqueue: 1000000").up()
	began := time.Now()
	var calling sync.WaitGroup
	for range clients {
		calling.Go(func() {
			for range each {
				if _, err := front.call("tools/call", named("quick", "a")); err != nil {
					b.Error(err)
				}
			}
		})
	}
	calling.Wait()
	b.ReportMetric(clients*each/time.Since(began).Seconds(), "tasks/s")
}

func BenchmarkGet(b *testing.B) {
	s := newService(b)
	front := s.machine("front", "workers: 0").up()
	front.insist("tasks/cancel", params{TaskID: front.start("quick", "a")})
	stored := 0
	for _, tasks := range []int{100, 1_000_000} {
		pgtest.Exec(b, s.address, fmt.Sprintf(`INSERT INTO belay.tasks (id, source, principal, expires, data)
			SELECT 'task' || n, source, principal, expires, data FROM (SELECT * FROM belay.tasks ORDER BY seq LIMIT 1) first, generate_series(%d, %d) n`, stored, tasks-1))
		pgtest.Exec(b, s.address, "CHECKPOINT")
		stored = tasks
		n := 0
		b.ReportMetric(median(2000, func() float64 {
			n = (n + 7919) % tasks // all over the table
			began := time.Now()
			_, err := front.call("tasks/get", params{TaskID: fmt.Sprint("task", n)})
			must(b, err)
			return since(began)
		}), fmt.Sprintf("median-ms-of-%d", tasks))
	}
}

// It counts all that a server sends to the database, also a ping or the start of a transaction.
func BenchmarkIdle(b *testing.B) {
	const span = 15 * time.Second
	s := newService(b)
	machines := map[string]*machine{"leader": s.machine("leader", "").up(), "worker": s.machine("worker", "").up(), "front": s.machine("front", "workers: 0").up()}
	time.Sleep(5 * time.Second) // so that they have settled
	for _, m := range machines {
		m.link.requests.Store(0)
	}
	time.Sleep(span)
	for name, m := range machines {
		b.ReportMetric(float64(m.link.requests.Load())/span.Seconds(), name+"-queries/s")
	}
}
