package engine

import (
	"testing"
	"time"

	"github.com/belay/belay/session"
)

// BenchmarkListOfSessions is `belay sessions` on 10,000 sessions of 50 events each.
func BenchmarkListOfSessions(b *testing.B) {
	reg, err := Open(Options{Home: b.TempDir()})
	must(b, err)
	defer reg.Close(b.Context())
	overview, err := reg.Overview(b.Context())
	must(b, err)
	events := []session.Event{session.Prompt{Content: session.Plain("go")}}
	for range 16 {
		events = append(events, session.StepStart{}, session.StepEnd{}, session.Meter{Spent: 1})
	}
	events = append(events, session.TurnEnd{Reason: session.StopDone})
	for range 10_000 {
		log, err := overview.store.Create(b.Context(), "/project", "")
		must(b, err)
		for _, e := range events {
			log.Append(session.Record{At: time.Now(), Event: e})
		}
		log.Touch("go", time.Now())
		must(b, log.Close())
	}
	for b.Loop() {
		all, err := overview.List(b.Context(), "")
		if err != nil || len(all) != 10_000 || all[0].Outcome != session.OutcomeDone {
			b.Fatal(len(all), err)
		}
	}
}
