package acpserver

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// At a Stop an editor dismisses every open request, also those of work that runs on. That is no answer.

// errDismissed says that the editor has closed a request without a choice.
var errDismissed = fmt.Errorf("the request was dismissed: %w", context.Canceled)

const (
	// stopGrace is how long a Stop may take to arrive, and to end the call whose request it has dismissed.
	stopGrace = 300 * time.Millisecond
	// stopEcho is how long after a Stop a dismissal may still be due to it. Zed dismisses requests once
	// more when it gets to the reply "cancelled", which can take seconds.
	stopEcho = 10 * time.Second
)

// A stopTime is when the user last pressed Stop.
type stopTime struct{ at atomic.Pointer[time.Time] }

func (s *stopTime) set() { s.at.Store(new(time.Now())) }

func (s *stopTime) isRecent() bool {
	at := s.at.Load()
	return at != nil && time.Since(*at) < stopEcho
}

// survivingStop asks again if a Stop has dismissed a request whose work runs on, as a background task does.
func survivingStop[T any](ctx context.Context, lastStop *stopTime, ask func() (T, error)) (T, error) {
	for {
		answer, err := ask()
		if !errors.Is(err, context.Canceled) {
			return answer, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(stopGrace):
		}
		if ctx.Err() != nil || !lastStop.isRecent() {
			return answer, err
		}
	}
}
