package engine

import (
	"context"

	"github.com/belay/belay/internal/journal"
)

// borrow returns a session to act on without a frontend, and what to call
// afterwards. It starts only the servers that the session's tasks need.
func (reg *Registry) borrow(ctx context.Context, id string) (e *engine, giveBack func() error, err error) {
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if e := reg.live.get(id); e != nil {
		if e.countBorrower(1) {
			return e, func() error { e.countBorrower(-1); return nil }, nil
		}
		<-e.gone
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return nil, nil, err
	}
	j.Log().Leaving()
	if e, err = reg.startEngine(db, j); err != nil {
		return nil, nil, err
	}
	e.scope.Env.Load() // its problems are for a frontend to hear of
	e.scope.Servers.Sync()
	e.journal.Update(e.prepareRecovery())
	return e, func() error { return e.detach(ctx, 0) }, nil
}

// countBorrower adds n to the borrowers. It reports false if the session is closing already.
func (e *engine) countBorrower(n int) bool {
	return journal.Get(e.journal, func(tx *journal.Tx) bool {
		*e.borrowers.In(tx) += n
		tx.Wake()
		return !e.turns.Closed(tx)
	})
}
