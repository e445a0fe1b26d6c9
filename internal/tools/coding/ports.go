package coding

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/session"
)

// publishPorts opens a sandboxed server's ports to the user, until stop is called.
func (s *Shell) publishPorts(call string, in shellInput) (stop func()) {
	if !in.endless() {
		return func() {}
	}
	return s.sandbox.Publish(sandbox.Server{
		Processes: runner.Attach(runFolder(s.folder, call)).Processes,
		Blocked:   func(port int, why error) { s.reportPort(call, port, why) },
	})
}

func (s *Shell) reportPort(call string, port int, why error) {
	if why == nil {
		s.session.Record(session.Remark{Text: fmt.Sprintf("The user's localhost:%d now leads to task %s.", port, call)})
		return
	}
	reason := fmt.Sprintf("cannot be opened (%v)", why)
	if errors.Is(why, syscall.EADDRINUSE) {
		reason = "is already in use by another program"
	}
	s.session.WarnOnce(fmt.Sprintf("Your localhost:%d does not lead to the session's server, because that port %s.", port, reason))
	s.session.Record(session.Remark{Text: fmt.Sprintf("Task %s listens on port %d in the sandbox, but on the user's machine that port %s, "+
		"so their browser does not reach your server. Your commands and fetch do. If the user is to see it, start it on another port.", call, port, reason)})
}
