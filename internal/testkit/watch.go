package testkit

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"time"
)

var patience = flag.Duration("patience", time.Minute, "how long a test waits for a condition before it fails")

// Until waits for a condition. Only a failing test meets the limit, so it is
// long enough for any machine.
func Until(what string, holds func() bool) error {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	limit := time.After(*patience)
	for !holds() {
		select {
		case <-tick.C:
		case <-limit:
			return fmt.Errorf("waited %v for %s", *patience, what)
		}
	}
	return nil
}

// faults collects broken rules from any goroutine.
type faults struct {
	mu   sync.Mutex
	list []error
}

func (f *faults) addf(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = append(f.list, fmt.Errorf(format, args...))
}

// A syncBuffer is text that one goroutine may read while others write.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *syncBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *syncBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
