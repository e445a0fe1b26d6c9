package proc

import (
	"context"
	"syscall"
	"time"
)

// Grace is the time between the request to stop and the kill.
const Grace = 2 * time.Second

// A stoppable is a set of processes, which may change.
type stoppable interface {
	alive() bool
	signal(syscall.Signal)
}

// stop asks the processes to end, and kills those that are left after [Grace] or when ctx ends.
func stop(ctx context.Context, s stoppable) {
	ctx, cancel := context.WithTimeout(ctx, Grace)
	defer cancel()
	s.signal(syscall.SIGTERM)
	// A process may fork between the listing and the signal, so this repeats.
	for round := 0; round < 10 && !awaitEnd(ctx, s); round++ {
		s.signal(syscall.SIGKILL)
	}
}

// awaitEnd reports whether the processes have ended before ctx did. It polls, since
// there is no way to wait for processes that are not our children.
func awaitEnd(ctx context.Context, s stoppable) bool {
	check := time.NewTicker(10 * time.Millisecond)
	defer check.Stop()
	for s.alive() {
		select {
		case <-check.C:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
