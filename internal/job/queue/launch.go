package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/process/runner"
)

// maxFailedStarts is how many failed starts end a task, so that none goes round for ever.
const maxFailedStarts = 5

// mayHaveBegun reports whether a command must be followed, and not started. A folder that cannot be read
// counts only for an adopted task: for a new claim it is a broken disk.
func (w *workers) mayHaveBegun(r store.Record, from origin) bool {
	run := runner.Attach(w.records.RunFolder(r.ID))
	if from == adopted {
		return run.Began()
	}
	_, err := os.Stat(run.LogPath())
	return err == nil
}

// launch starts a command. If this machine cannot, it returns no run, and no ending either if the task
// has gone back to the queue.
func (w *workers) launch(r store.Record, spec runner.Spec, from origin) (*runner.Run, ending) {
	defer w.warm()
	folder := w.records.RunFolder(r.ID)
	var run *runner.Run
	err := checkDisk(folder)
	if err == nil {
		run, err = w.runners.Start(folder, spec)
	}
	if err == nil {
		w.fitness.started()
		return run, nil
	}
	w.fitness.failed(err)

	// Only an empty folder can be removed, and no runner can begin without its folder.
	_ = os.Remove(folder)
	if _, gone := os.Lstat(folder); from == adopted && !errors.Is(gone, os.ErrNotExist) {
		return runner.Attach(folder), nil // the dead server's runner has it, or else it is lost
	}
	if r.FailedStarts+1 >= maxFailedStarts {
		return nil, failed(fmt.Sprintf("it has not run: %d tries to start it failed, the last on %s: %v", maxFailedStarts, r.Machine, err))
	}
	message := fmt.Sprintf("%s again, since %s could not start it: %v", job.QueuedMessage, r.Machine, err)
	w.retry(r.ID, func() error { return w.records.Requeue(context.WithoutCancel(w.life), r, message) })
	w.records.changes.signal(r.ID)
	w.freed()
	return nil, nil
}

// checkMachine tries what a start needs of the machine.
func (w *workers) checkMachine() error {
	folder := w.records.RunFolder("check-" + rand.Text())
	defer os.Remove(folder)
	if err := checkDisk(folder); err != nil {
		return err
	}
	return w.runners.Check()
}
