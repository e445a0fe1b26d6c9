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

// A runner takes over in init, so that any program that links this package is its own
// runner, with nothing to add to its main. Packages that it does not import may be
// initialised later, and so never in a runner. That saves half its memory and most of its
// start, as long as it imports no package that needs net.
func init() {
	if len(os.Args) == 2 && os.Args[1] == marker {
		serve()
		os.Exit(0)
	}
}

// A parent is the runner's link to the process that started it.
type parent struct {
	// woken receives when the parent has asked for a stop, which the runner would find later by itself.
	woken chan struct{}
	// updated takes the news that a status was written.
	updated chan struct{}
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
	p := parent{woken: make(chan struct{}, 1), updated: make(chan struct{}, 1), gone: make(chan struct{})}
	go func() {
		defer close(p.gone)
		for stdin.Decode(&struct{}{}) == nil {
			notify(p.woken)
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

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// execute runs the command, and records its output and its exit.
func (r *Run) execute(spec Spec, p parent) {
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if !r.takeOn(lock) {
		return
	}
	tellParent(lockedByte)
	out := newRecorder(r.LogPath())
	defer out.log.Close()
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
	case <-time.After(beat): // a process left in the background holds the pipe open, and must not delay the result
	}
	exit.Left = spec.Linger && hasOrphans(group)
	r.writeExit(out.status(), exit)
	if exit.Left {
		r.linger(group)
	}
	<-drained // or that process would die of SIGPIPE at its next write
}

// takeOn takes the lock, unless another runner has begun the command or it counts as ended.
// A follower holds the lock only for a moment.
func (r *Run) takeOn(lock *flock.Flock) bool {
	for ; !r.Began(); time.Sleep(time.Millisecond) {
		if held, err := lock.TryLock(); held || err != nil {
			return held && !r.Began() && r.Peek().Exit == nil
		}
	}
	return false
}

// syncUp puts a new file on disk, with its name and that of its new folder.
func syncUp(path string) error {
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

// exitPatience is how long a runner holds a result for a disk that is full.
const exitPatience = time.Hour

// writeExit retries while someone may want the result, which is nowhere else. Then it tells the parent.
func (r *Run) writeExit(status Status, exit Exit) {
	exit.At = time.Now()
	status.Exit = &exit
	for r.write(status) != nil && r.unwanted() == "" && time.Since(exit.At) < exitPatience {
		time.Sleep(beat)
	}
	_ = os.Stdout.Close()
}

// unwanted says why the run should end, if it should.
func (r *Run) unwanted() (why string) {
	if _, err := os.Stat(r.path("stop")); err == nil {
		return "it was stopped"
	}
	if _, err := os.Stat(r.dir); errors.Is(err, os.ErrNotExist) {
		return "its folder was removed" // no one could ever stop it otherwise
	}
	return ""
}
