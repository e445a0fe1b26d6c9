package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/store"
)

// A storeOpener opens the store on first use: an editor waits for the handshake, and can
// show an error only after it. A store that cannot be written is replaced once one can.
type storeOpener struct {
	dir  string
	live *liveSessions

	mu     sync.Mutex
	socket string
	// opened has the current store last. The sessions of the others may still be open.
	opened []*store.Store
}

func (o *storeOpener) open(ctx context.Context) (*store.Store, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.live.isClosed() {
		return nil, fault.ErrClosed
	}
	var current *store.Store
	if n := len(o.opened); n > 0 {
		current = o.opened[n-1]
	}
	if current != nil && current.Unwritable() == nil {
		return current, nil
	}
	fresh, err := store.Open(ctx, o.dir)
	if err != nil {
		return nil, err
	}
	if current != nil && fresh.Unwritable() != nil { // it is no better
		return current, fresh.Close()
	}
	fresh.SetSocket(o.socket)
	o.opened = append(o.opened, fresh)
	return fresh, nil
}

func (o *storeOpener) currentSocket() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.socket
}

func (o *storeOpener) setSocket(socket string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.socket = socket
	for _, db := range o.opened {
		db.SetSocket(socket)
	}
}

// flushed returns the store, with all that the open sessions have logged, as far as
// that can be written. They report what cannot, and the rest can still be read.
func (o *storeOpener) flushed(ctx context.Context) (*store.Store, error) {
	for _, e := range o.live.all() {
		_ = e.journal.Log().Flush()
	}
	return o.open(ctx)
}

func (o *storeOpener) close() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, db := range o.opened {
		err = errors.Join(err, db.Close())
	}
	return err
}
