package runner

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/process/proc"
)

// marker is the only argument of a program that is started to be a runner.
const marker = "--belay-runner"

// These are the bytes that a runner writes to its stdout. Another package's init may have
// printed text before the first. Stdout closes once the exit is written, or never will be.
const (
	lockedByte  = iota // it holds the run's lock
	updatedByte        // it has written a status
)

// A runner takes over in init, so any program that links this package can be its own runner without a
// change to its main. Packages that this one does not import are mostly initialised later, and so never in
// a runner. That halves its memory and saves most of its start, as long as this package imports nothing
// that needs net or net/url.
func init() {
	if len(os.Args) == 2 && os.Args[1] == marker {
		serve()
		os.Exit(0)
	}
}

// A parent is the runner's link to the process that started it.
type parent struct {
	// woken receives when the parent has asked for a stop, which the runner would find later by itself.
	woken lifetime.Signal
	// updated receives when a status has been written, for the parent to be told.
	updated lifetime.Signal
	// gone is closed when the parent has died or stopped following the run.
	gone chan struct{}
}

// serve has no one to report its own failures to. Its followers see them as a lost run.
func serve() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // whoever started us may have gone
	proc.Adopt()
	var req request
	stdin := json.NewDecoder(os.Stdin)
	if stdin.Decode(&req) != nil {
		return // a spare that was not needed
	}
	p := parent{woken: lifetime.NewSignal(), updated: lifetime.NewSignal(), gone: make(chan struct{})}
	go func() {
		defer close(p.gone)
		for stdin.Decode(&struct{}{}) == nil {
			p.woken.Notify()
		}
	}()
	go func() {
		for range p.updated { // a parent that is suspended must not hold up the command
			tellParent(updatedByte)
		}
	}()
	Attach(req.Folder).execute(req.Spec, p)
}

func tellParent(b byte) { _, _ = os.Stdout.Write([]byte{b}) }

// execute runs the command, and records its output and its exit.
func (r *Run) execute(spec Spec, p parent) {
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if !r.acquire(lock) {
		return
	}
	out := newRecorder(r.LogPath(), spec.Watch)
	defer out.log.Close()
	if spec.Once && out.log == nil {
		return // without the log, nothing would show that the command has begun
	}
	tellParent(lockedByte)
	record, _ := os.OpenFile(r.path("group"), os.O_WRONLY|os.O_CREATE, 0o600) // the command can run without it
	defer record.Close()
	group, drained, err := r.launch(spec, out, record)
	if err != nil {
		r.writeExit(out.status(), Exit{Code: -1, Note: "it could not be started: " + err.Error()})
		return
	}
	go group.Reap(drained)
	exit := r.supervise(group, spec, out, p)
	select {
	case <-drained:
	case <-time.After(pollInterval): // a process left in the background holds the pipe open, and must not delay the result
	}
	exit.Left = spec.Linger && hasOrphans(group)
	r.writeExit(out.status(), exit)
	if exit.Left {
		r.linger(group)
	}
	<-drained // or that process would die of SIGPIPE at its next write
}

// acquire takes the lock, unless another runner has started the command or it is recorded as ended. It
// retries, because a follower may hold the lock for a moment.
func (r *Run) acquire(lock *flock.Flock) bool {
	for ; !r.Began(); time.Sleep(time.Millisecond) {
		if held, err := lock.TryLock(); held || err != nil {
			return held && !r.Began() && r.Peek().Exit == nil
		}
	}
	return false
}

// syncWithParents syncs a new file, its folder and that folder's parent, so that all survive a power cut.
func syncWithParents(path string) error {
	for range 3 {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		_, _ = f.Sync(), f.Close() // not every system can sync a folder, or a file that is open for reading
		path = filepath.Dir(path)
	}
	return nil
}

// exitWriteTimeout is how long a runner keeps trying to write its result to a full disk.
const exitWriteTimeout = time.Hour

// writeExit retries while someone may want the result, which is nowhere else. Then it tells the parent.
func (r *Run) writeExit(status Status, exit Exit) {
	exit.At = time.Now()
	status.Exit = &exit
	for r.write(status) != nil && r.stopReason() == "" && time.Since(exit.At) < exitWriteTimeout {
		time.Sleep(pollInterval)
	}
	_ = os.Stdout.Close()
}

// stopReason returns why the command should be stopped, or "" if it should run on.
func (r *Run) stopReason() (why string) {
	if _, err := os.Stat(r.path("stop")); err == nil {
		return "it was stopped"
	}
	if _, err := os.Stat(r.dir); errors.Is(err, os.ErrNotExist) {
		return "its folder was removed" // otherwise no one could ever stop it
	}
	return ""
}
