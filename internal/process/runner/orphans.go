package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/process/proc"
)

// hasOrphans waits briefly for orphans that are about to exit, as after `diff <(a) <(b)`.
func hasOrphans(group *proc.Group) bool {
	for start := time.Now(); group.HasOrphans(); time.Sleep(pollInterval / 20) {
		if time.Since(start) > pollInterval/2 {
			return true
		}
	}
	return false
}

// linger waits until a command's orphans have exited, and stops them if a stop is requested.
func (r *Run) linger(group *proc.Group) {
	for ; group.HasOrphans(); time.Sleep(slowPollInterval) {
		if r.stopReason() != "" {
			group.Stop(context.Background())
			return
		}
	}
}

// Lingers reports whether the runner of an ended command still waits for its orphans.
func (r *Run) Lingers() bool {
	if exit := r.Peek().Exit; exit == nil || !exit.Left {
		return false
	}
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	return !free && err == nil
}

// EndOrphans stops the processes that an ended command left running, even if its runner was killed, and
// waits for them up to stopTimeout. It reports whether there were any.
func (r *Run) EndOrphans(ctx context.Context) (bool, error) {
	exit := r.Peek().Exit
	if exit != nil && !exit.MayHaveOrphans() {
		return false, nil
	}
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	switch {
	case errors.Is(err, os.ErrNotExist):
		return false, nil
	case free || exit != nil && exit.Lost:
		_ = lock.Unlock() // or followers would mistake this process for a runner
		return r.endAbandoned(ctx), nil
	case exit == nil: // it is still running
		return false, nil
	}
	if err := r.Stop(); err != nil {
		return true, err
	}
	stopping, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	_, _ = lock.TryLockContext(stopping, pollInterval/5) // the runner stops them even if this wait times out
	return true, nil
}

// endAbandoned stops the processes of a command whose runner has gone, and reports whether
// there were any.
func (r *Run) endAbandoned(ctx context.Context) bool {
	record, err := os.Open(r.path("group"))
	if err != nil {
		return false
	}
	defer record.Close()
	return proc.StopRecorded(ctx, record)
}

// Processes returns the IDs of the command's living processes. It finds them only on Linux.
func (r *Run) Processes() []int {
	record, err := os.Open(r.path("group"))
	if err != nil {
		return nil
	}
	defer record.Close()
	return proc.RecordedMembers(record)
}
