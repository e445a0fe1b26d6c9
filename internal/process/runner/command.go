package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/sandbox/confine"
)

func (r *Run) launch(spec Spec, out, record io.Writer) (*proc.Group, chan struct{}, error) {
	if spec.Once {
		if err := syncWithParents(r.LogPath()); err != nil {
			return nil, nil, err
		}
	}
	if err := os.Chdir(spec.Dir); err != nil {
		return nil, nil, err
	}
	for _, pair := range spec.Env { // the program is looked up in its own PATH
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "PATH") {
			_ = os.Setenv(name, value)
		}
	}
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	connect := os.Pipe
	if spec.Terminal {
		connect = func() (ours, theirs *os.File, err error) { return r.openTerminal(cmd) }
	}
	ours, theirs, err := connect()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	spec.Env = append(spec.Env, "PWD="+spec.Dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = spec.Env, theirs, theirs
	var group *proc.Group
	start := func() (err error) {
		group, err = proc.StartRecorded(cmd, record)
		return err
	}
	if spec.Sandbox != nil {
		err = confine.Start(*spec.Sandbox, cmd, start)
	} else {
		err = start()
	}
	if err != nil {
		return nil, nil, err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer ours.Close()
		_, _ = io.Copy(out, ours)
	}()
	return group, drained, nil
}

// supervise waits for the command to end, and stops it when it must. It polls at pollInterval while the
// command prints, and less often while it is quiet.
func (r *Run) supervise(group *proc.Group, spec Spec, out *recorder, p parent) Exit {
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
	var printed <-chan struct{} // nil unless it has been quiet
	pause, gone := pollInterval, p.gone
	timer := time.NewTimer(pause)
	for size, lastOutput := int64(0), time.Now(); ; {
		select {
		case <-group.Exited():
			return exitOf(group.Wait())
		case <-expired:
			return stop(fmt.Sprintf("it timed out after %v, and was stopped", spec.Timeout))
		case <-signals:
			return stop("it was stopped by a signal to its runner")
		case <-printed:
			printed = nil
			timer.Reset(pollInterval)
			continue
		case <-gone:
			gone, pause = nil, pollInterval
		case <-p.woken:
		case <-timer.C:
		}
		if why := r.stopReason(); why != "" {
			return stop(why)
		}
		switch {
		case out.sizeNow() != size:
			status := out.status()
			size, lastOutput, pause = status.Size, time.Now(), pollInterval
			_ = r.write(status) // the next one replaces it
			p.updated.Notify()
		case spec.Silence > 0 && time.Since(lastOutput) > spec.Silence:
			return stop(fmt.Sprintf("it timed out: it printed nothing for %v (the setting tasks.timeout), and was stopped", spec.Silence))
		default:
			pause, printed = slower(pause), out.printed
			if gone != nil && pause == slowPollInterval {
				pause = min(idlePollInterval, max(cmp.Or(spec.Silence, idlePollInterval)/10, slowPollInterval))
			}
		}
		timer.Reset(pause)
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
