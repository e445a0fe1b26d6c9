package fold

import (
	"time"

	"github.com/belay/belay/session"
)

// RecoveryEvents returns the events that end what a crash left open. Calls with a
// handle stay open, in the background; none is ever run again.
func (s *State) RecoveryEvents() []session.Event {
	var events []session.Event
	for _, c := range s.Calls() {
		switch {
		case !c.HasHandle():
			text := CutOffResult(!c.Started.IsZero())
			events = append(events, session.ToolResult{Call: c.ID, State: session.Failed, Content: session.Plain(text)})
		case !c.Background:
			events = append(events, session.Yielded{Call: c.ID})
		}
	}
	if s.compaction != "" {
		events = append(events, session.CompactionEnded{ID: s.compaction, Error: "belay stopped meanwhile"})
	}
	if s.TurnOpen {
		events = append(events, s.WithOutcome(session.TurnEnd{Reason: session.StopInterrupted}, false))
	}
	return events
}

// CatchUpRecords returns records that show the meter and the open calls to a frontend which gets no replay.
func (s *State) CatchUpRecords() []session.Record {
	var records []session.Record
	if s.Meter.Window > 0 {
		records = append(records, session.Record{At: time.Now(), Event: s.Meter})
	}
	for _, c := range s.Calls() {
		add := func(e session.Event) { records = append(records, session.Record{At: c.Started, Event: e}) }
		add(c.ToolCall)
		if !c.Started.IsZero() {
			add(session.CallStarted{Call: c.ID})
		}
		if c.HasHandle() {
			add(session.TaskAccepted{Call: c.ID, Handle: c.Handle})
		}
		if c.Background {
			add(session.Yielded{Call: c.ID})
		}
	}
	return records
}

// ForkEvents returns the events that end, in a fork, what is still open in the original session.
func (s *State) ForkEvents() []session.Event {
	var events []session.Event
	for _, c := range s.Calls() {
		text := "This session is a fork. The call belongs to the session that it was forked from, where it may still run, and its result does not come here."
		events = append(events, session.ToolResult{Call: c.ID, State: session.Cancelled, Content: session.Plain(text), Stopped: true})
	}
	if s.compaction != "" {
		events = append(events, session.CompactionEnded{ID: s.compaction, Error: "the session was forked meanwhile"})
	}
	if s.Goal.Open {
		events = append(events, session.GoalEnd{Outcome: session.OutcomeStopped, Why: "the goal stays with the session that this one was forked from"})
	}
	if s.TurnOpen || s.TaskUnread || s.CutOff {
		events = append(events, session.TurnEnd{Reason: session.StopCancelled})
	}
	return events
}
