package runner

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/process/proc"
)

// marker is the only argument of a program that is started to be a runner.
const marker = "--belay-runner"

// What a runner says on its stdout. Another package's init may have printed text before
// the first. The end of its stdout says that the command's exit is written, or never will be.
const (
	lockedMark = iota // it holds the lock of its order's folder
	newsMark          // it has written a status
	freeMark          // it has written the exit, and takes another order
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

// A starter is the process that has started this runner, as long as that lives.
type starter struct {
	orders chan order
	// nudged receives when it has asked for a stop, which the runner would find later by itself.
	nudged chan struct{}
	news   chan struct{}
	// gone is closed when it has died or left.
	gone chan struct{}
}

// serve has no one to report its own failures to. Its followers see them as a lost run.
func serve() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // whoever started us may have gone
	proc.Adopt()
	s := starter{orders: make(chan order), nudged: make(chan struct{}, 1), news: make(chan struct{}, 1), gone: make(chan struct{})}
	go s.listen()
	go func() {
		for range s.news { // a starter that is suspended must not hold up the command
			say(newsMark)
		}
	}()
	for o := range s.orders {
		if !Attach(o.Folder).serve(o, s) {
			return
		}
		_ = os.Chdir(string(filepath.Separator)) // or it would keep the command's folder in use
		say(freeMark)
	}
}

func say(mark byte) { _, _ = os.Stdout.Write([]byte{mark}) }

func poke(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s starter) listen() {
	defer close(s.orders)
	defer close(s.gone)
	for decoder := json.NewDecoder(os.Stdin); ; {
		var o order
		if decoder.Decode(&o) != nil {
			return
		}
		if o.Folder == "" {
			poke(s.nudged)
		} else {
			s.orders <- o
		}
	}
}

// serve runs a command, and reports whether it has left this runner as it found it.
func (r *Run) serve(o order, s starter) (isClean bool) {
	lock := flock.New(r.path("lock"))
	defer lock.Close()
	if !r.takeOn(lock) {
		return false
	}
	say(lockedMark)
	out := newRecorder(r.LogPath())
	defer out.log.Close()
	record, _ := os.OpenFile(r.path("group"), os.O_WRONLY|os.O_CREATE, 0o600) // the command can run without it
	defer record.Close()
	group, drained, err := r.launch(o.Spec, out, record)
	exit := Exit{Code: -1}
	var reaping sync.WaitGroup
	if err != nil {
		exit.Note = "it could not be started: " + err.Error()
	} else {
		reaping.Go(func() { group.Reap(drained) })
		exit = r.supervise(group, o.Spec, out, s)
		// A child left in the background holds the pipe, but not the result.
		select {
		case <-drained:
			isClean = o.Again && exit.Code >= 0 && o.Sandbox == nil && o.Writable == nil && !o.Terminal && !group.HasOrphans()
		case <-time.After(beat):
		}
		exit.Left = o.Linger && !isClean && hasOrphans(group)
	}
	status := out.status()
	exit.At, status.Exit = time.Now(), &exit
	if r.writeExit(status); isClean {
		reaping.Wait() // or it could take the next command for an orphan, and its exit code with it
		return true
	}
	_ = os.Stdout.Close()
	if exit.Left {
		r.linger(group)
	}
	if err == nil {
		<-drained // or that child would die of SIGPIPE at its next word
	}
	return false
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

// writeExit keeps trying while someone may want the result, which is nowhere else.
func (r *Run) writeExit(status Status) {
	for start := time.Now(); r.write(status) != nil && r.unwanted() == "" && time.Since(start) < exitPatience; {
		time.Sleep(beat)
	}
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
