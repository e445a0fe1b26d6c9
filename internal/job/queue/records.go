package queue

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/postgres"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
)

// records is a store that also notifies watchers of each change.
type records struct {
	store.Store
	// pollEvery is how often a watched task is read, for changes that were not announced.
	pollEvery time.Duration
	changes   changes
	observe   func(Event)
}

// An Event is the start of a task, or its end.
type Event struct {
	Tool string
	// Outcome is empty for a start. Else it is completed, error, failed or cancelled.
	Outcome     string
	Waited, Ran time.Duration
}

// clusterSource is the source of every server on PostgreSQL, where a local file's path means nothing.
const clusterSource = "service"

// openRecords also sets the source that goes with the store.
func openRecords(ctx context.Context, opts *Options, claimable func()) (rs *records, err error) {
	rs = &records{pollEvery: pollInterval, observe: opts.Observe}
	if opts.Store == "" {
		rs.Store, err = store.OpenSQLite(ctx, opts.State)
		return rs, err
	}
	opts.Source, rs.pollEvery = clusterSource, 2*time.Second
	rs.Store, err = postgres.Open(ctx, postgres.Options{
		Address: string(opts.Store), State: opts.State, Lease: opts.Lease,
		Hooks: store.Hooks{Changed: rs.changes.signal, Claimable: claimable, Lost: rs.report},
	})
	return rs, err
}

// report logs a task that has just started or ended, and passes it to Observe.
func (rs *records) report(r store.Record) {
	e := Event{Tool: r.Tool, Waited: cmp.Or(r.Started, r.Updated).Sub(r.Created)}
	who := []any{"task", r.ID, "job", r.Tool, "principal", r.Principal, "machine", r.Machine}
	if r.State.Ended() {
		e.Outcome, e.Ran = string(r.State), r.Updated.Sub(cmp.Or(r.Started, r.Updated))
		if r.Result != nil && r.Result.IsError {
			e.Outcome = "error"
		}
		slog.Info("job ended", append(who, "outcome", e.Outcome, "message", r.Message, "ran", e.Ran.Round(time.Millisecond))...)
	} else {
		slog.Info("job started", append(who, "waited", e.Waited.Round(time.Millisecond))...)
	}
	if rs.observe != nil {
		rs.observe(e)
	}
}

// update also reports whether it has changed the task. It does not change one that has ended.
func (rs *records) update(ctx context.Context, id string, change func(*store.Record)) (r store.Record, changed bool, err error) {
	defer rs.changes.signal(id)
	r, err = rs.Update(ctx, id, func(r *store.Record) {
		changed = true
		change(r)
	})
	changed = changed && err == nil
	if changed && r.State.Ended() {
		rs.report(r)
	}
	return r, changed, err
}

// tryUpdate is update for a change that the next one supersedes, so that a failure does not matter.
func (rs *records) tryUpdate(ctx context.Context, id string, change func(*store.Record)) {
	_, _, _ = rs.update(ctx, id, change)
}

// updateWithRetry is update, retried during an outage. The change must be safe to apply twice.
func (rs *records) updateWithRetry(ctx context.Context, id string, change func(*store.Record)) error {
	return job.RetryWhileUnavailable(ctx, func() error {
		_, _, err := rs.update(ctx, id, change)
		return err
	})
}

func (rs *records) cancel(ctx context.Context, id string) (r store.Record, late bool, err error) {
	r, changed, err := rs.update(ctx, id, func(r *store.Record) { r.End(session.Cancelled, "cancelled", nil) })
	if changed && r.Command {
		// Its worker stops it too, but that worker's server may be gone.
		_ = runner.Attach(rs.RunFolder(id)).Stop() // it has no folder here if it is queued, or runs on another machine
	}
	return r, !changed, err
}

// log returns a command's output so far, as valid UTF-8.
func (rs *records) log(ctx context.Context, r store.Record) (io.ReadCloser, error) {
	if !r.Command {
		return nil, fmt.Errorf("%w: this one has no log", job.ErrNoTask)
	}
	raw, err := rs.OpenLog(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(raw, runes.ReplaceIllFormed()), raw}, nil
}
