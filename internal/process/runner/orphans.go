package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/process/proc"
)

// hasOrphans gives a moment to those that are only about to exit, as after `diff <(a) <(b)`.
func hasOrphans(group *proc.Group) bool {
	for start := time.Now(); group.HasOrphans(); time.Sleep(beat / 20) {
		if time.Since(start) > beat/2 {
			return true
		}
	}
	return false
}

// linger waits until a command's orphans have exited, and stops them if that is wanted.
func (r *Run) linger(group *proc.Group) {
	for ; group.HasOrphans(); time.Sleep(slowBeat) {
		if r.unwanted() != "" {
			group.Stop(context.Background())
			return
		}
	}
}

// EndOrphans stops what a command whose exit has Left set still has running, and waits for as
// long as that may take. It reports whether there was anything.
func (r *Run) EndOrphans(ctx context.Context) (bool, error) {
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); free || errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err := r.Stop(); err != nil {
		return true, err
	}
	dying, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	_, _ = lock.TryLockContext(dying, beat/5) // the runner sees to it without us too
	return true, nil
}
