package engine

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// keyringWait is how long a replay waits for stored keys, in order to hide them.
const keyringWait = 2 * time.Second

// A replay reads a log's first records at the pace of the frontend that shows them,
// so that the whole log is never in memory.
type replay struct {
	engine *engine
	count  int
	failed chan error
}

func newReplay(e *engine, count int) replay {
	return replay{engine: e, count: count, failed: make(chan error, 1)}
}

// records may be ranged over once. It ends early where the log is damaged.
func (p replay) records(ctx context.Context) iter.Seq[session.Record] {
	if p.count == 0 {
		return nil
	}
	if err := ctx.Err(); err != nil {
		p.failed <- err
		return nil
	}
	// Once begun, a replay is shown whole to a frontend that stays, although Resume may have returned.
	ctx = context.WithoutCancel(ctx)
	hideKeys := sync.OnceFunc(func() { p.hideStoredKeys(ctx) })
	return func(yield func(session.Record) bool) {
		left := p.count
		for r, err := range p.engine.store.Scan(ctx, p.engine.id) {
			if err != nil {
				p.failed <- err
				return
			}
			if fold.CallOf(r.Event) != "" {
				hideKeys()
			}
			if left--; !yield(r) || left == 0 {
				return
			}
		}
	}
}

// err returns why the replay has ended early, if it has.
func (p replay) err() error {
	select {
	case err := <-p.failed:
		return err
	default:
		return nil
	}
}

// hideStoredKeys is for a replay with calls, which may have printed one. Otherwise
// stored keys are read only on demand, because a keyring may ask the user.
func (p replay) hideStoredKeys(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, keyringWait)
	defer cancel()
	model.HideStoredKeys(ctx, p.engine.scope.Settings())
}
