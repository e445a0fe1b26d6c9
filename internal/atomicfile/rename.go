package atomicfile

import (
	"errors"
	"syscall"
	"time"

	"github.com/belay/belay/internal/paths"
)

// These are Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
const accessDenied, sharingViolation syscall.Errno = 5, 32

const readerPatience = 2 * time.Second

// waitForReaders repeats a rename while the file is in use. Windows replaces no file that is open,
// be it only for a moment, in another belay or a virus scanner.
func waitForReaders(system paths.System, rename func() error) error {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		err := rename()
		inUse := system == paths.Windows && (errors.Is(err, accessDenied) || errors.Is(err, sharingViolation))
		if !inUse || time.Since(began) > readerPatience {
			return err
		}
	}
}
