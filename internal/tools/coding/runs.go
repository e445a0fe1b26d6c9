package coding

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/process/runner"
)

func runFolder(sessionFolder, call string) string { return filepath.Join(sessionFolder, "runs", call) }

// runFolders removes the folders of commands whose whole output is in the log.
type runFolders struct {
	folder string
	// stored reports whether a call's result is on disk.
	stored func(call string) bool

	mu         sync.Mutex
	disposable []string // the calls whose folders hold nothing worth keeping
}

// sweep removes the disposable folders whose results are on disk. It then marks the
// folders of these calls as disposable.
func (r *runFolders) sweep(disposable ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disposable = append(slices.DeleteFunc(r.disposable, func(call string) bool {
		return r.stored(call) && os.RemoveAll(runFolder(r.folder, call)) == nil
	}), disposable...)
}

// EndOrphans stops what the ended commands of a session have left running. It returns
// how many commands had left anything.
func EndOrphans(ctx context.Context, sessionFolder string) (int, error) {
	entries, _ := os.ReadDir(runFolder(sessionFolder, "")) // there may have been no command
	var (
		ending sync.WaitGroup
		count  atomic.Int32
		errs   = make([]error, len(entries))
	)
	for i, entry := range entries {
		run := runner.Attach(runFolder(sessionFolder, entry.Name()))
		if exit := run.Peek().Exit; exit != nil && !exit.MayHaveOrphans() {
			continue
		}
		ending.Go(func() {
			var had bool
			if had, errs[i] = run.EndOrphans(ctx); had {
				count.Add(1)
			}
		})
	}
	ending.Wait()
	return int(count.Load()), errors.Join(errs...)
}
