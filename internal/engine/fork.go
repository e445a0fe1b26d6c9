package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// Fork starts a session with a copy of another's log, whoever holds that. The
// calls that are running stay the other's: the fork neither follows nor cancels them.
func (reg *Registry) Fork(ctx context.Context, id string, opts OpenOptions) (*Session, error) {
	info, err := reg.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	opts.Dir = cmp.Or(opts.Dir, info.Dir)
	if err := opts.check(); err != nil {
		return nil, err
	}
	records, err := reg.Log(ctx, id)
	if err != nil {
		return nil, err
	}
	var state fold.State
	for _, r := range records {
		state.Apply(r)
	}
	if state.Worktree.Dir != "" {
		return nil, fault.Invalid("session %s works in a worktree, which a fork cannot share; merge it with `belay sessions merge %[1]s`, and start a new session", id)
	}
	now := time.Now()
	events := state.ForkEvents()
	if !paths.Same(opts.Dir, info.Dir) && len(state.Grants) > 0 { // "make test" is another program there
		events = append(events, session.Revoked{Grants: state.Grants})
	}
	for _, e := range events {
		records = append(records, session.Record{At: now, Event: e})
	}
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, err
	}
	log, err := db.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	// These bypass the engine, which would list the original's tasks as the fork's.
	for _, r := range records {
		log.Append(r)
	}
	log.Touch(state.Title, now)
	if err := log.Flush(); err != nil {
		return nil, errors.Join(err, log.Close(), db.Delete(ctx, log.Info().ID))
	}
	return reg.open(ctx, db, journal.Open(log, records), opts)
}
