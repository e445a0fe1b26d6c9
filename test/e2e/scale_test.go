package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

// scale runs a benchmark at two sizes. It reports what belay's own process
// spends on the work that prepare returns, without the test's side of it.
func scale(b *testing.B, sizes [2]int, prepare func(r *rig, n int) (work func())) {
	for _, n := range sizes {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var (
				mb  float64
				cpu time.Duration
			)
			for b.Loop() {
				r := newRig(b, testkit.ServerOptions{Dialect: testkit.Extension, Pushes: true, Poll: time.Minute}, "mode: full\ntasks: {yieldAfter: 100ms}")
				r.world.Model.Improvise(func(string) testkit.Reply { return testkit.Reply{Text: "noted"} })
				r.turn(r.session)
				work := prepare(r, n)
				mbBefore, cpuBefore := usage(b, r.editor.PID())
				work()
				mbAfter, cpuAfter := usage(b, r.editor.PID())
				mb, cpu = mb+mbAfter-mbBefore, cpu+cpuAfter-cpuBefore
				r.must(r.editor.Kill())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(mb/float64(b.N), "MB-added")
			b.ReportMetric(cpu.Seconds()*1e3/float64(b.N), "cpu-ms")
		})
	}
}

func (r *rig) turn(s testkit.Session) {
	_, err := r.editor.Prompt(s, "go on").Wait()
	r.must(err)
}

// store writes sessions of so many turns, and returns the last.
func (r *rig) store(sessions, turns int) (last testkit.Session) {
	db, err := store.Open(r.tb.Context(), r.world.Home)
	r.must(err)
	defer db.Close()
	for range sessions {
		log, err := db.Create(r.tb.Context(), r.session.Dir, "")
		r.must(err)
		for range turns {
			for _, e := range []session.Event{
				session.Prompt{Content: session.Plain("a question")}, session.StepStart{},
				session.Text{Text: strings.Repeat("word ", 200)}, session.StepEnd{}, session.TurnEnd{Reason: session.StopDone},
			} {
				log.Append(session.Record{At: time.Now(), Event: e})
			}
		}
		last = testkit.Session{ID: log.Info().ID, Dir: r.session.Dir}
		r.must(log.Close())
	}
	return last
}

// BenchmarkScaleHistory resumes a session of n turns, and takes one more.
func BenchmarkScaleHistory(b *testing.B) {
	scale(b, [2]int{300, 3000}, func(r *rig, n int) func() {
		long := r.store(1, n)
		r.world.Model.ExpectNewPrefix()
		return func() {
			r.must(r.editor.Resume(long))
			r.turn(long)
		}
	})
}

// BenchmarkScaleSessions opens n sessions, and takes a turn in each.
func BenchmarkScaleSessions(b *testing.B) {
	scale(b, [2]int{30, 300}, func(r *rig, n int) func() {
		return func() {
			for range n {
				opened, err := r.editor.New(r.session.Dir)
				r.must(err)
				r.turn(opened)
			}
		}
	})
}

// BenchmarkScaleTasks starts n tasks, and collects their results.
func BenchmarkScaleTasks(b *testing.B) {
	scale(b, [2]int{100, 1000}, func(r *rig, n int) func() {
		r.world.Model.Queue(testkit.Reply{Calls: slices.Repeat([]testkit.Call{{Name: "jobs__build", Arguments: "{}"}}, n)}, testkit.Reply{Text: "all started"})
		return func() {
			turn := r.editor.Prompt(r.session, "build everything")
			r.shows("all started")
			r.must(testkit.Until("the tasks", func() bool { return len(r.server.Jobs()) == n }))
			r.finishJobs()
			_, err := turn.Wait()
			r.must(err)
		}
	})
}

// BenchmarkScaleList asks 100 times for the first page of n sessions.
func BenchmarkScaleList(b *testing.B) {
	scale(b, [2]int{100, 10_000}, func(r *rig, n int) func() {
		r.store(n, 0)
		return func() {
			for range 100 {
				r.must(r.editor.Send("session/list", struct{}{}).Wait(nil))
			}
		}
	})
}

// BenchmarkScaleIdle leaves a session with one server open for n seconds.
func BenchmarkScaleIdle(b *testing.B) {
	scale(b, [2]int{1, 10}, func(_ *rig, n int) func() {
		return func() { <-time.After(time.Duration(n) * time.Second) }
	})
}
