//go:build cluster && unix

package cluster

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

var seed = flag.Uint64("seed", 1, "picks the faults of the run of a thousand jobs")

// A ledger is what the clients know of the jobs that they have asked for, by name.
type ledger struct {
	machines []*machine
	calls    atomic.Int64

	mu       sync.Mutex
	accepted map[string]string // the tasks' IDs
	// refused were promised not to run, and unsure got no clear answer.
	refused, unsure []string
}

// submit goes from machine to machine until one has accepted a job.
func (l *ledger) submit() error {
	return testkit.Until("a server to accept a job", func() bool {
		n := int(l.calls.Add(1))
		name := fmt.Sprint("job", n)
		a, err := l.machines[n%len(l.machines)].call("tools/call", named("quick", name))
		l.mu.Lock()
		defer l.mu.Unlock()
		switch {
		case err == nil:
			l.accepted[name] = a.TaskID
		case retryable(err) || full(err):
			l.refused = append(l.refused, name)
		case !errors.Is(err, errNoServer):
			l.unsure = append(l.unsure, name)
		}
		return err == nil
	})
}

func (l *ledger) tasks() map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.accepted)
}

// round submits jobs, and lets a fault strike once so many of them are accepted.
func (l *ledger) round(t *testing.T, jobs, strikeAt int, fault func()) {
	const clients = 4
	before := len(l.tasks())
	var submitting sync.WaitGroup
	defer submitting.Wait()
	for range clients {
		submitting.Go(func() {
			for range jobs / clients {
				if err := l.submit(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	until(t, "the fault's moment", func() bool { return len(l.tasks()) >= before+strikeAt })
	fault()
}

// It runs alone, since it takes all the processors and the others' leases are short.
func TestThousandJobsUnderFaults(t *testing.T) {
	s, random := newService(t), rand.New(rand.NewPCG(*seed, 0))
	l := &ledger{accepted: map[string]string{}}
	for _, name := range []string{"one", "two", "three"} {
		// No lease runs out, so every accepted job must complete.
		l.machines = append(l.machines, s.machine(name, "workers: 3\nqueue: 100\nlease: 10m").up())
	}
	kill := func(m *machine) {
		m.kill()
		m.up()
	}
	restart := func(*machine) {
		s.postgres.Crash()
		s.postgres.Up()
	}
	cut := func(m *machine) {
		m.link.cut()
		if _, err := m.call("tasks/get", params{TaskID: "any"}); !retryable(err) {
			t.Errorf("on a cut link: got %v, want an error that may be retried", err)
		}
		m.link.mend()
	}
	faults := []func(*machine){kill, kill, kill, kill, kill, kill, kill, restart, restart, cut}
	for _, i := range random.Perm(len(faults)) {
		victim := l.machines[random.IntN(len(l.machines))]
		l.round(t, 100, 10+random.IntN(70), func() { faults[i](victim) })
	}

	shares := map[string]int{}
	for name, id := range l.tasks() {
		if result := l.machines[random.IntN(len(l.machines))].reaches(id, "completed").text(); !strings.HasPrefix(result, "did "+name+"\n") {
			t.Errorf("the result of %s is %q", name, result)
		}
		s.ranOnce(name)
		shares[s.started(name).machine]++
	}
	for _, name := range l.refused {
		if s.runs(name) != nil {
			t.Errorf("%s was refused, and has run", name)
		}
	}
	for _, name := range l.unsure {
		if s.runs(name) != nil {
			s.ranOnce(name)
		}
	}
	t.Logf("seed %d: the machines ran %v; %d calls were refused, and %d got no clear answer", *seed, shares, len(l.refused), len(l.unsure))
	if len(l.accepted) != 1000 || len(shares) != len(l.machines) {
		t.Errorf("%d jobs were accepted, and the machines ran %v", len(l.accepted), shares)
	}
}
