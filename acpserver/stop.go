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
	// dismissalsPerStop is how many dismissals of one request a Stop explains: its own, and that echo.
	dismissalsPerStop = 2
)

// A stopTime is when the user last pressed Stop.
type stopTime struct{ at atomic.Pointer[time.Time] }

func (s *stopTime) set() { s.at.Store(new(time.Now())) }

// recent returns the last Stop if a dismissal may be due to it.
func (s *stopTime) recent() (time.Time, bool) {
	at := s.at.Load()
	if at == nil || time.Since(*at) >= stopEcho {
		return time.Time{}, false
	}
	return *at, true
}

// survivingStop asks again if a Stop has dismissed a request whose work runs on, as a background task does.
func survivingStop[T any](ctx context.Context, lastStop *stopTime, ask func() (T, error)) (T, error) {
	dismissals := map[time.Time]int{} // by the Stop that explains them
	for {
		answer, err := ask()
		if !errors.Is(err, context.Canceled) {
			return answer, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(stopGrace):
		}
		stop, explained := lastStop.recent()
		dismissals[stop]++
		if ctx.Err() != nil || !explained || dismissals[stop] > dismissalsPerStop {
			return answer, err
		}
	}
}
