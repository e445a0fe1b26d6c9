// Package runner runs commands that outlive whoever started them.
//
// Each command runs under a runner: this same program, as the command's parent, outside
// its starter's process tree. A follower is any process that watches or stops the command.
// The runner and its followers share only a folder:
//
//	lock     held by the runner for as long as it lives
//	log      the output, up to MaxLog
//	status   JSON, replaced as a whole: the output's size and tail, and the exit
//	input    what has been typed, for a command with a terminal
//	group    what tells the command's processes from others, in case the runner is killed
//	stop     exists once someone wants the command ended
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/sandbox/confine"
)

const (
	// MaxLog is how much of a command's output is kept from its start.
	MaxLog = 16 << 20
	// maxTail is how much is kept from its end.
	maxTail = 32 << 10
	// pollInterval is how often a runner writes its status and checks for the stop file, and how often its
	// followers read. While the command is quiet, both slow down to slowPollInterval.
	pollInterval, slowPollInterval = 100 * time.Millisecond, time.Second
	// idlePollInterval is for a runner whose parent is still there to wake it for a stop.
	idlePollInterval = 15 * time.Second
	// stopTimeout is how long a runner may take to notice the stop file and end the command.
	stopTimeout = slowPollInterval + proc.Grace + time.Second/2
)

func slower(pause time.Duration) time.Duration { return min(pause+pause/4, slowPollInterval) }

// A Spec says what to run. It reaches the runner through a pipe, so that the
// environment is never on disk.
type Spec struct {
	Command []string      `json:"command"`
	Dir     string        `json:"dir"`
	Env     []string      `json:"env"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Silence, if set, stops a command that prints nothing for this long.
	Silence time.Duration `json:"silence,omitempty"`
	// Watch, if set, is a regular expression for the lines that [Status.Matches] reports. The runner
	// searches for them itself, since no one else sees all of a long output.
	Watch string `json:"watch,omitempty"`
	// Once makes it safe to start the same run again, even after a power cut: only one of the runners
	// executes the command.
	Once bool `json:"once,omitempty"`
	// Terminal gives the command a terminal, into which [Run.Type] types.
	Terminal bool `json:"terminal,omitempty"`
	// Linger keeps the runner for as long as the command's orphans live, to stop them when asked.
	Linger bool `json:"linger,omitempty"`
	// Sandbox, if set, confines the command.
	Sandbox *confine.Profile `json:"sandbox,omitempty"`
}

// A Status is a command's output so far, and its exit. It is a stored format.
type Status struct {
	Size int64  `json:"size"`
	Tail []byte `json:"tail,omitempty"`
	Exit *Exit  `json:"exit,omitempty"`
	// Watched is set by a runner that follows [Spec.Watch], which those of the last release do not.
	Watched bool    `json:"watched,omitempty"`
	Matches []Match `json:"matches,omitempty"`
}

// An Exit is how a command ended.
type Exit struct {
	// Code is -1 if the command has none, and then Note says why.
	Code int       `json:"code"`
	Note string    `json:"note,omitempty"`
	At   time.Time `json:"at"`
	// Lost is set if the runner died, so that the outcome is unknown.
	Lost bool `json:"lost,omitempty"`
	// Left is set if the command left orphans, and the runner stays to watch them.
	Left bool `json:"left,omitempty"`
}

// MayHaveOrphans reports whether [Run.EndOrphans] may have work to do. The run's folder must then be kept.
func (e Exit) MayHaveOrphans() bool { return e.Left || e.Lost }

func (e Exit) String() string {
	if e.Note != "" {
		return e.Note
	}
	return fmt.Sprintf("exit code %d", e.Code)
}

// A Run is a command under its runner.
type Run struct {
	dir string
	// child is nil if another process started the runner.
	child *child
}

// Attach returns the run in dir, which another process started.
func Attach(dir string) *Run { return &Run{dir: dir} }

func (r *Run) path(name string) string { return filepath.Join(r.dir, name) }

// LogPath returns the file that holds the output.
func (r *Run) LogPath() string { return r.path("log") }

// Began reports whether a runner has come as far as starting the command.
func (r *Run) Began() bool {
	_, err := os.Stat(r.LogPath())
	return !errors.Is(err, os.ErrNotExist)
}

// Stop asks the runner to end the command and all that it started.
func (r *Run) Stop() error {
	err := os.WriteFile(r.path("stop"), nil, 0o600)
	if r.child != nil {
		r.child.wake()
	}
	return err
}

// Leave tells the runner that this process no longer follows the command, so the runner must poll for the
// stop file.
func (r *Run) Leave() {
	if r.child != nil {
		_ = r.child.stdin.Close()
	}
}

// End is [Run.Stop], and then waits up to stopTimeout for the command to exit.
func (r *Run) End(ctx context.Context) error {
	if err := r.Stop(); err != nil {
		return err
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// A live runner finishes the stop even if this wait times out.
	if status, err := r.Wait(stopping, func(Status) {}); err == nil && status.Exit.Lost {
		r.endAbandoned(stopping)
	}
	return nil
}

// Wait calls changed with each new status, and returns the one with the exit.
// When ctx ends, the command runs on.
func (r *Run) Wait(ctx context.Context, changed func(Status)) (Status, error) {
	var updated, finished <-chan struct{}
	if r.child != nil {
		updated, finished = r.child.updated, r.child.finished
	}
	for size, pause := int64(0), pollInterval; ; pause = slower(pause) {
		status := r.Poll()
		if status.Exit != nil {
			return status, nil
		}
		if status.Size != size {
			size, pause = status.Size, pollInterval
			changed(status)
		}
		var poll <-chan time.Time
		if finished == nil { // otherwise the runner signals each change
			poll = time.After(pause)
		}
		select {
		case <-poll:
		case <-updated:
		case <-finished:
			finished, pause = nil, pollInterval
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

// Poll returns the current status. If the runner has died, it records the run as lost.
func (r *Run) Poll() Status {
	status := r.Peek()
	if status.Exit != nil {
		return status
	}
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); !free && !errors.Is(err, os.ErrNotExist) {
		return status
	}
	status = r.Peek()
	if status.Exit == nil {
		// This is written under the lock, so a runner that is merely late finds it and starts nothing.
		status.Exit = &Exit{Code: -1, At: time.Now(), Lost: true, Note: "its runner died, so its outcome is unknown; it was not run again"}
		_ = r.write(status) // if this fails, the next follower concludes the same
	}
	return status
}

// Peek returns the status as the runner last wrote it.
func (r *Run) Peek() (status Status) {
	data, _ := os.ReadFile(r.path("status"))
	_ = json.Unmarshal(data, &status) // none yet, or cut short by a power cut
	return status
}

func (r *Run) write(status Status) error { return atomicfile.WriteJSON(r.path("status"), status) }
