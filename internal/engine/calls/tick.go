package calls

import (
	"log/slog"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// tickInterval is how often running calls are checked.
const tickInterval = 500 * time.Millisecond

// tick runs while any call does. It keeps the elapsed times current, and carries
// out the cancellations that other processes ask for.
func (cs *Calls) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for more := true; more; {
		select {
		case <-ticker.C:
		case <-cs.opts.Life.Done():
			return
		}
		cs.cancelRequested()
		cs.opts.Journal.Update(func(tx *journal.Tx) {
			cs.showElapsed(tx)
			cs.reportSilence(tx)
			more = !cs.NoneRunning(tx)
			cs.state.In(tx).ticking = more
		})
	}
}

// cancelRequested cancels the tasks that other processes have asked to cancel. It skips one
// that is unreachable, so that the request stays for a process that can reach it.
func (cs *Calls) cancelRequested() {
	j, life := cs.opts.Journal, cs.opts.Life
	ids, err := j.Log().CancelRequests(life)
	if err != nil && life.Err() == nil {
		slog.Warn("requests to cancel tasks cannot be read", "session", j.Log().Info().ID, "error", err)
	}
	for _, id := range ids {
		j.Update(func(tx *journal.Tx) {
			if life.Err() == nil && cs.Unreachable(tx, id) == nil {
				_ = cs.Abort(tx, id, ByUser) // it has ended meanwhile, or is asked for again
			}
		})
	}
}

// showElapsed repeats the status of calls that have been quiet: every second at
// first, and less often as they get older or more numerous.
func (cs *Calls) showElapsed(tx *journal.Tx) {
	running := cs.state.In(tx).running
	crowd := time.Duration(len(running)) * 50 * time.Millisecond
	for id, c := range running {
		open := tx.State.Call(id)
		if open == nil || open.Unawaited() { // a dev server's elapsed time is of no interest
			continue
		}
		if c.throttle.quietFor(max(time.Second-tickInterval/2, crowd, min(time.Since(open.Started)/60, 30*time.Second))) {
			tx.Repeat(session.TaskStatus{Call: id, Progress: open.Progress})
		}
	}
}
