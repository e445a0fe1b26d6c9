package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// Fork starts a session with a copy of another's log, whoever holds that. The
// calls that are running stay the other's: the fork neither follows nor cancels them.
func (a *Agent) Fork(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	info, err := a.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	opts.Dir = cmp.Or(opts.Dir, info.Dir)
	if err := opts.check(); err != nil {
		return nil, err
	}
	records, err := a.Log(ctx, id)
	if err != nil {
		return nil, err
	}
	var state fold.State
	for _, r := range records {
		state.Apply(r)
	}
	now := time.Now()
	events := state.Severance()
	if opts.Dir != info.Dir && len(state.Grants) > 0 { // "make test" is another program there
		events = append(events, session.Revoked{Grants: state.Grants})
	}
	for _, e := range events {
		records = append(records, session.Record{At: now, Event: e})
	}
	log, err := a.store.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	// These go past the session, which would list the other's tasks as its own.
	for _, r := range records {
		log.Append(r)
	}
	log.Touch(state.Title, now)
	if err := log.Flush(); err != nil {
		return nil, errors.Join(err, log.Close(), a.store.Delete(ctx, log.Info().ID))
	}
	s, err := a.register(a.store, log, records, nil)
	if err != nil {
		return nil, err
	}
	return s, s.attach(opts, records)
}
