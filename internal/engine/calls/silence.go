package calls

import (
	"fmt"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// firstSilence is how long a call may show nothing new before that is reported. Each further
// report waits twice as long, since it costs a request to the model.
const firstSilence = 15 * time.Minute

// A silence is the time for which a call has shown nothing new.
type silence struct {
	since time.Time
	// reportAfter is its length at the next report.
	reportAfter time.Duration
}

func (s *silence) reset() { *s = silence{time.Now(), firstSilence} }

// reportSilence tells the user and the model of calls that may hang. It ends none of them:
// a program that buffers its output can be silent for hours.
func (cs *Calls) reportSilence(tx *journal.Tx) {
	for id, c := range cs.state.In(tx).running {
		open, s := tx.State.Call(id), &c.state.In(tx).silence
		if open == nil || open.Unawaited() {
			continue
		}
		if cs.opts.Front.Pending.Any(tx) || open.Progress.State == session.InputRequired { // it may wait for the user
			s.reset()
		}
		length := time.Since(s.since)
		if length < s.reportAfter {
			continue
		}
		s.reportAfter = 2 * length
		minutes := int(length.Minutes())
		tx.Warn(fmt.Sprintf("%s has shown nothing new for %d minutes, and runs on. `/tasks cancel %s` ends it.", fold.Title(open.Title), minutes, id))
		if open.Background && (open.IsResultExpected() || open.IsCheck()) {
			tx.Record(session.TaskSilent{Call: id, Minutes: minutes})
		}
	}
}
