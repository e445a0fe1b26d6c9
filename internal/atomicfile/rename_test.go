package atomicfile

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/paths"
)

func TestARenameOnWindowsWaitsForAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		openFor := func(d time.Duration) func() error {
			closed := time.Now().Add(d)
			return func() error {
				if time.Now().Before(closed) {
					return &os.LinkError{Op: "rename", Err: accessDenied}
				}
				return nil
			}
		}
		if err := waitForReaders(paths.Windows, openFor(time.Second)); err != nil {
			t.Errorf("it did not wait: %v", err)
		}
		if waitForReaders(paths.Windows, openFor(time.Hour)) == nil || waitForReaders(paths.Linux, openFor(time.Second)) == nil {
			t.Error("it waited too long")
		}
	})
}
