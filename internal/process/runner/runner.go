package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/sandbox"
)

// marker is the only argument of a program that is started to be a runner.
const marker = "--belay-runner"

// lockedMark on stdout says that a runner holds its lock. Another package's init
// may have printed text before it.
const lockedMark = 0

// A runner takes over in init, so that any program that links this package is
// its own runner, with nothing to add to its main.
func init() {
	if len(os.Args) == 2 && os.Args[1] == marker {
		serve()
		os.Exit(0)
	}
}

// serve has no one to report its own failures to. Its followers see them as a
// lost run.
func serve() {
	var o order
	if json.NewDecoder(os.Stdin).Decode(&o) != nil {
		return
	}
	r := Attach(o.Folder)
	lock := flock.New(r.path("lock"))
	if lock.Lock() != nil || r.Peek().Exit != nil {
		return
	}
	defer lock.Close()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // whoever started us may have gone
	_, _ = os.Stdout.Write([]byte{lockedMark})
	out := newRecorder(r.LogPath())
	group, drained, err := launch(o.Spec, out)
	exit := Exit{Code: -1}
	if err != nil {
		exit.Note = "it could not be started: " + err.Error()
	} else {
		go group.Reap(drained)
		exit = r.supervise(group, o.Spec, out)
		// A child left in the background holds the pipe, but not the result.
		select {
		case <-drained:
		case <-time.After(beat):
		}
	}
	status := out.status()
	exit.At, status.Exit = time.Now(), &exit
	r.writeExit(status)
	_ = os.Stdout.Close() // wakes the process that started us
	if err == nil {
		<-drained // or that child would die of SIGPIPE at its next word
	}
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

func launch(spec Spec, out io.Writer) (*proc.Group, chan struct{}, error) {
	if err := os.Chdir(spec.Dir); err != nil {
		return nil, nil, err
	}
	for _, pair := range spec.Env { // the program is looked up in its own PATH
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "PATH") {
			_ = os.Setenv(name, value)
		}
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	spec.Env = append(spec.Env, "PWD="+spec.Dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = spec.Env, theirs, theirs
	proc.Adopt()
	var group *proc.Group
	start := func() (err error) {
		group, err = proc.Start(cmd)
		return err
	}
	switch {
	case spec.Sandbox != nil:
		err = sandbox.Start(*spec.Sandbox, cmd, start)
	case spec.Writable != nil:
		err = sandbox.Start(sandbox.Plan{Writable: spec.Writable}, cmd, start)
	default:
		err = start()
	}
	if err != nil {
		return nil, nil, err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(out, ours)
	}()
	return group, drained, nil
}

func (r *Run) supervise(group *proc.Group, spec Spec, out *recorder) Exit {
	var expired <-chan time.Time
	if spec.Timeout > 0 {
		expired = time.After(spec.Timeout)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	defer signal.Stop(signals)
	stop := func(why string) Exit {
		group.Stop(context.Background())
		return Exit{Code: -1, Note: why}
	}
	ticks := time.NewTicker(beat)
	defer ticks.Stop()
	for size, heard := int64(0), time.Now(); ; {
		select {
		case <-group.Exited():
			return exitOf(group.Wait())
		case <-expired:
			return stop(fmt.Sprintf("it timed out after %v, and was stopped", spec.Timeout))
		case <-signals:
			return stop("it was stopped by a signal to its runner")
		case <-ticks.C:
			if why := r.unwanted(); why != "" {
				return stop(why)
			}
			if status := out.status(); status.Size != size {
				size, heard = status.Size, time.Now()
				_ = r.write(status) // the next one replaces it
			} else if spec.Silence > 0 && time.Since(heard) > spec.Silence {
				return stop(fmt.Sprintf("it timed out: it printed nothing for %v (the setting tasks.timeout), and was stopped", spec.Silence))
			}
		}
	}
}

func exitOf(err error) Exit {
	if err == nil {
		return Exit{}
	}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.Exited() {
		return Exit{Code: failed.ExitCode()}
	}
	return Exit{Code: -1, Note: "it ended by " + err.Error()}
}
