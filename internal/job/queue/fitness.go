package queue

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

const (
	// A machine that could not start a task claims nothing for firstRest. That doubles with each
	// further failure, up to longestRest, since its check may pass while its starts fail.
	firstRest, longestRest = time.Second, time.Minute
	// recheckInterval is how often a machine whose check fails is checked again.
	recheckInterval = time.Second
)

// fitness knows whether this machine may claim tasks. The zero value says that it may.
type fitness struct {
	mu sync.Mutex
	// checkAt is when an unfit machine is checked next. It is zero for a fit one.
	checkAt time.Time
	rest    time.Duration
}

// failed notes that the machine could not start a task.
func (f *fitness) failed(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.checkAt.IsZero() {
		slog.Error("this machine cannot start jobs, and takes none until it can", "error", cause)
		f.rest = min(max(2*f.rest, firstRest), longestRest)
		f.checkAt = time.Now().Add(f.rest)
	}
}

// started notes that the machine has started a task.
func (f *fitness) started() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rest = 0
}

// unfitUntil returns when to ask again, or zero if the machine may claim. It runs check if that is due.
func (f *fitness) unfitUntil(check func() error) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.checkAt.IsZero() || time.Now().Before(f.checkAt):
	case check() != nil:
		f.checkAt = time.Now().Add(recheckInterval)
	default:
		slog.Info("this machine takes jobs again")
		f.checkAt = time.Time{}
	}
	return f.checkAt
}

// checkDisk writes and removes as much as a runner needs for its own files, in a run's folder.
// A command that started without that room could not record its result.
func checkDisk(runFolder string) error {
	const files, size = 6, 16 << 10
	dir := filepath.Join(runFolder, "check")
	defer os.RemoveAll(dir)
	err := os.MkdirAll(dir, 0o700)
	for n, data := 0, make([]byte, size); n < files && err == nil; n++ {
		err = os.WriteFile(filepath.Join(dir, strconv.Itoa(n)), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("its state folder cannot be written: %w", err)
	}
	return nil
}
