package jsonrpc

import (
	"context"
	"encoding/json"
	"sync"
)

// MaxOpen is how many requests of one peer may wait for their answers.
const MaxOpen = 1 << 14

var errTooManyOpen = Errorf(InvalidRequest, "%d requests are open, which is the limit; wait for their answers", MaxOpen)

// Requests are one peer's requests that wait for their answers. The zero value is empty.
type Requests struct {
	mu    sync.Mutex
	byID  map[string]*openRequest
	count int // more than len(byID) if the peer uses an ID twice
}

type openRequest struct{ cancel context.CancelCauseFunc }

// Track returns a context that [Requests.Cancel] can end. The request is open
// until done is called, once.
func (r *Requests) Track(ctx context.Context, id json.RawMessage) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	request := &openRequest{cancel}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[string]*openRequest{}
	}
	r.byID[string(id)] = request
	r.count++
	return ctx, func() {
		cancel(nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.count--
		if r.byID[string(id)] == request {
			delete(r.byID, string(id))
		}
	}
}

// Cancel ends the context of the open request with this ID, if there is one.
func (r *Requests) Cancel(id json.RawMessage, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request := r.byID[string(id)]; request != nil {
		request.cancel(cause)
	}
}

// Len returns how many requests are open.
func (r *Requests) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count
}
