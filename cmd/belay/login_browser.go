package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/ui/view"
)

const (
	loginTimeout = 10 * time.Minute
	// maxPastedLine is far above the few hundred bytes of a callback's address.
	maxPastedLine = 64 << 10
)

// untilInterrupted ends run's context at Ctrl-C, so that it can put the terminal's echo back.
func untilInterrupted(ctx context.Context, run func(context.Context) error) error {
	running, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	switch err := run(running); {
	case err == nil || running.Err() == nil:
		return err
	case ctx.Err() != nil:
		return exitTerminated
	}
	return exitInterrupted
}

// inBrowser runs a log-in for the user at this terminal. paste, unless it is nil, reads their next line.
func inBrowser(ctx context.Context, paste func(context.Context) (string, error), run func(context.Context, login.User) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("%.0f minutes have passed", loginTimeout.Minutes()))
	defer cancel()
	visit := func(page string) {
		browse(page)
		if paste != nil {
			fmt.Fprintln(os.Stderr, "\nA browser on another machine ends at a page that it cannot load. Paste that page's address here.")
		}
	}
	return run(ctx, login.User{Visit: visit, Paste: paste, Tell: func(problem string) { fmt.Fprintln(os.Stderr, problem) }})
}

// browse also prints the page, for a machine without a browser.
func browse(page string) {
	fmt.Fprintf(os.Stderr, "Log in at:\n%s\n", view.Clean(page))
	argv := strings.Fields(os.Getenv("BROWSER"))
	switch {
	case len(argv) > 0:
	case os.Getenv("SSH_CONNECTION") != "" && os.Getenv("DISPLAY") == "":
		return // it would open on a screen that the user is not at
	case runtime.GOOS == "darwin":
		argv = []string{"open"}
	case runtime.GOOS == "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		argv = []string{"xdg-open"}
	}
	cmd := exec.Command(argv[0], append(argv[1:], page)...)
	loginpath.UseTrusted(cmd)
	if cmd.Start() == nil {
		_ = cmd.Process.Release() // the browser outlives us
	}
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// A lineReader reads stdin. A read cannot be interrupted, so the line that one caller has
// stopped waiting for goes to the next.
type lineReader struct {
	stdin *bufio.Reader
	// pending is nil unless a read is under way.
	pending chan readResult
}

type readResult struct {
	line string
	err  error
}

func newLineReader() *lineReader {
	return &lineReader{stdin: bufio.NewReaderSize(os.Stdin, maxPastedLine)}
}

// next returns a line, or io.EOF if there is no more to read.
func (r *lineReader) next(ctx context.Context) (string, error) {
	if r.pending == nil {
		r.pending = make(chan readResult, 1)
		go func(result chan<- readResult) { // it ends with the process at the latest
			line, err := r.stdin.ReadSlice('\n')
			result <- readResult{string(line), err}
		}(r.pending)
	}
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case read := <-r.pending:
		r.pending = nil
		switch {
		case errors.Is(read.err, bufio.ErrBufferFull):
			return "", fmt.Errorf("a line on stdin is longer than the limit of %d KiB", maxPastedLine>>10)
		case read.line == "":
			return "", io.EOF
		}
		return read.line, nil
	}
}
