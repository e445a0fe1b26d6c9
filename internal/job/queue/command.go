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

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/text/shorten"
	"github.com/belay/belay/session"
)

const (
	// resultHead is how much of the output's start a result holds, beside its tail.
	resultHead = 8 << 10
	maxMessage = 500
)

func (q *Queue) spec(p prepared) runner.Spec {
	spec := runner.Spec{Command: p.argv, Dir: p.Dir, Env: append(redact.Environ(), "PATH="+loginpath.Get()), Timeout: p.Timeout}
	if !filepath.IsAbs(spec.Dir) {
		spec.Dir = filepath.Join(q.opts.Dir, spec.Dir)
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

func (q *Queue) followCommand(ctx context.Context, r record, run *runner.Run) ending {
	var pattern *regexp.Regexp
	if r.Source == q.opts.Source {
		pattern = q.opts.Jobs[r.Tool].Progress.Regexp
	}
	status, err := run.Wait(ctx, func(status runner.Status) {
		if news := progress(r.Progress, status.Tail, pattern); news != r.Progress {
			r.Progress = news
			_, _ = q.update(ctx, r.ID, func(r *record) { r.Progress = news }) // the next news replaces it anyway
		}
	})
	if err == nil {
		return commandEnding(run, status)
	}
	cancelled := errors.Is(context.Cause(ctx), errCancelled)
	if !cancelled && !q.stopsOnExit(r) {
		return nil
	}
	// The task is marked first, in case this server is killed while it waits. Its
	// worker stays taken until the command is really gone.
	_, _ = q.update(context.WithoutCancel(ctx), r.ID, failed(shutDown)) // no change if it was cancelled
	_ = run.End(ctx)
	return failed(shutDown)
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
	return func(r *record) { r.end(session.Completed, exit.String(), result) }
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
			p.Message, said = shorten.Head(line, maxMessage), true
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
