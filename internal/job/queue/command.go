package queue

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

const (
	// resultHead is how much of the output's start a result holds, beside its tail.
	resultHead = 8 << 10
	maxMessage = 500
)

func (o *Options) spec(p prepared) runner.Spec {
	spec := runner.Spec{Command: p.argv, Dir: p.Dir, Env: append(redact.Environ(), "PATH="+loginpath.Get()), Timeout: p.Timeout, Once: true}
	if !filepath.IsAbs(spec.Dir) {
		spec.Dir = filepath.Join(o.Dir, spec.Dir)
	}
	// For a program that is missing, the runner's failure becomes the task's result.
	if program, err := loginpath.Find(p.argv[0], spec.Dir, p.Env["PATH"]); err == nil {
		spec.Command = append([]string{program}, p.argv[1:]...)
	}
	for name, value := range p.Env {
		spec.Env = append(spec.Env, name+"="+value)
	}
	return spec
}

// attach follows a command that an earlier server started.
func (w *workers) attach(r store.Record) {
	run := runner.Attach(w.records.RunFolder(r.ID))
	if status := run.Poll(); status.Exit != nil {
		endIfLost(w.life, run, status)
		if _, err := w.records.ShareLog(w.life, r.ID, status, 0); err == nil {
			w.finishSoon(r.ID, commandEnding(run, status))
			return
		}
	}
	w.command(r, func() (*runner.Run, ending) { return run, nil })
}

// command runs a command job on a worker. If start gives no run, its ending is the worker's.
func (w *workers) command(r store.Record, start func() (*runner.Run, ending)) {
	c, group := &command{workers: w, record: r}, &w.detached
	// A command that was adopted from another jobs file does not get this file's progress pattern or
	// onExit.
	if opts := w.opts.Load(); r.Source == opts.Source {
		c.pattern, c.stopsOnExit = opts.Jobs[r.Tool].Progress.Regexp, opts.OnExit == config.Stop
	}
	if c.stopsOnExit {
		group = &w.bound
	}
	w.work(group, r.ID, func(ctx context.Context) ending {
		var end ending
		if c.run, end = start(); c.run == nil {
			return end
		}
		defer c.run.Leave()
		return c.follow(ctx)
	})
}

// A command is a task whose runner this server follows.
type command struct {
	workers     *workers
	record      store.Record
	run         *runner.Run
	pattern     *regexp.Regexp
	stopsOnExit bool
	// shared is how many bytes of its log every server can read.
	shared int64
}

func (c *command) follow(ctx context.Context) ending {
	records, id := c.workers.records, c.record.ID
	if c.record.Launching {
		records.tryUpdate(ctx, id, func(r *store.Record) { r.Launching = false }) // if this fails, the run's folder still shows that it began
	}
	status, err := c.run.Wait(ctx, func(status runner.Status) {
		// The command may print nothing more for hours, so an outage is waited out.
		_ = job.RetryWhileUnavailable(ctx, func() error { return c.share(ctx, status) }) // if this fails, the next status shares it
		if latest := progress(c.record.Progress, status.Tail, c.pattern); latest != c.record.Progress {
			c.record.Progress = latest
			_ = records.updateWithRetry(ctx, id, func(r *store.Record) { r.Progress = latest }) // if this fails, the next progress replaces it
		}
	})
	uncancelled, end := context.WithoutCancel(ctx), failed(shutDown)
	switch {
	case err == nil:
		endIfLost(ctx, c.run, status)
		end = commandEnding(c.run, status)
	case !errors.Is(context.Cause(ctx), errCancelled) && !c.stopsOnExit:
		return nil
	default:
		// The task is marked first, in case this server is killed while it waits. Its
		// worker stays taken until the command is really gone.
		records.tryUpdate(uncancelled, id, end) // no change if it was cancelled
		_ = c.run.End(ctx)
		status = c.run.Peek()
	}
	// The log must be complete before the result links to it.
	if !c.workers.retry(id, func() error { return c.share(uncancelled, status) }) {
		return nil
	}
	return end
}

func (c *command) share(ctx context.Context, status runner.Status) (err error) {
	c.shared, err = c.workers.records.ShareLog(ctx, c.record.ID, status, c.shared)
	return err
}

// endIfLost stops the processes of a command whose runner was killed. Once its task
// has failed, no one could cancel them.
func endIfLost(ctx context.Context, run *runner.Run, status runner.Status) {
	if status.Exit.Lost {
		_, _ = run.EndOrphans(ctx) // it only fails for a runner that is alive
	}
}

func commandEnding(run *runner.Run, status runner.Status) ending {
	exit := *status.Exit
	if exit.Lost {
		return failed(exit.String())
	}
	text := exit.String()
	if output := strings.TrimRight(run.Output(status, resultHead), "\n"); output != "" {
		text = fmt.Sprintf("%s\n\n[%s]", output, exit)
	}
	result := &job.Result{Content: session.Plain(text), IsError: exit.Code != 0, ExitCode: &exit.Code}
	return func(r *store.Record) { r.End(session.Completed, exit.String(), result) }
}

// progress reads the end of a command's output: its last line is the message,
// and the last line that fits the pattern gives the numbers.
func progress(p session.Progress, tail []byte, pattern *regexp.Regexp) session.Progress {
	p.State = session.Working
	var said bool
	// Progress meters redraw their line with a bare carriage return.
	lines := strings.FieldsFunc(string(tail), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range slices.Backward(lines) {
		line = strings.TrimSpace(redact.Terminal(line))
		if line == "" {
			continue
		}
		if !said {
			p.Message, said = plaintext.Head(line, maxMessage), true
		}
		if pattern == nil {
			break
		}
		if done, total, ok := numbers(pattern, line); ok {
			p.Done, p.Total = done, total
			break
		}
	}
	return p
}

// numbers takes the groups named done and total, or else the first two. A
// single group is a percentage.
func numbers(pattern *regexp.Regexp, line string) (done, total float64, ok bool) {
	match := pattern.FindStringSubmatch(line)
	if match == nil {
		return 0, 0, false
	}
	match = append(match, "100")
	group := func(name string, fallback int) (float64, bool) {
		i := pattern.SubexpIndex(name)
		if i < 0 {
			i = fallback
		}
		n, err := strconv.ParseFloat(strings.ReplaceAll(match[i], ",", ""), 64)
		return n, err == nil && n >= 0 && n < 1e18
	}
	done, doneOK := group("done", 1)
	total, totalOK := group("total", 2)
	return done, total, doneOK && totalOK
}
