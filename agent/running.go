package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/panics"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A call is a tool's function on its goroutine. It implements [tool.Call].
type call struct {
	session *Session
	id      string
	ctx     context.Context
	cancel  context.CancelFunc
	done    chan struct{}
	// stopErr says why a cancelled call's work may still run. It is set before done is closed.
	stopErr error
	meter   meter

	// These are guarded by Session.mu.
	yield     *time.Timer
	unawaited bool
	printed   string // the end of a command's output, for the next frontend
	// unheard is set from re-attaching to the first status.
	unheard bool
	// owed is set while the log's answers may not have reached the task: from
	// re-attaching one that was waiting until it is seen at work.
	owed  bool
	posed []string // the keys of the questions since re-attaching
}

// launch needs s.mu.
func (s *Session) launch(id string, run tool.Func) *call {
	c := &call{session: s, id: id, done: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(s.life)
	c.meter.shown = time.Now().Add(-meterInterval)
	s.running[id] = c
	made := s.state.Call(id).ToolCall
	s.work.Go(func() {
		result, err := safely(func() (tool.Result, error) { return run(c.ctx, c) })
		if err != nil {
			result = failure(err)
		}
		result = s.afterTool(c.ctx, made, s.workspace.Cut(id, result))
		s.locked(func() { c.finish(result, err) })
	})
	if !s.ticking {
		s.ticking = true
		s.work.Go(s.tick)
	}
	return c
}

func (c *call) ID() string { return c.id }

// Accept stores the handle on another goroutine. SQLite would double the stack of
// the call's own, which then keeps it for as long as the task runs.
func (c *call) Accept(handle session.Handle) {
	var storing sync.WaitGroup
	storing.Go(func() { c.accept(handle) })
	storing.Wait()
}

func (c *call) accept(handle session.Handle) {
	defer panics.Catch(nil)
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Call(c.id) == nil {
		return // cancelled meanwhile
	}
	if !storable(handle.Detail) {
		handle.Detail = nil
	}
	if err := s.commit(session.TaskAccepted{Call: c.id, Handle: handle}); err != nil {
		s.record(session.Notice{Level: session.LevelWarning, Text: fmt.Sprintf("Task %s would not survive a restart: %v", c.id, err)})
	}
}

// yieldAfter needs Session.mu.
func (c *call) yieldAfter(d time.Duration) {
	c.yield = time.AfterFunc(d, func() { c.session.locked(c.moveToBackground) })
}

// moveToBackground needs Session.mu.
func (c *call) moveToBackground() {
	if open := c.session.state.Call(c.id); open != nil && !open.Background && c.ctx.Err() == nil {
		c.session.yielded = true
		c.session.record(session.Yielded{Call: c.id, Unawaited: c.unawaited})
	}
}

// finish needs Session.mu.
func (c *call) finish(result tool.Result, err error) {
	s := c.session
	defer close(c.done)
	defer c.cancel()
	if c.yield != nil {
		c.yield.Stop()
	}
	c.flushProgress()
	delete(s.running, c.id)
	s.wake()

	defer s.applyDeferred()
	open := s.state.Call(c.id)
	switch {
	case open == nil: // abort has ended it
		if err != nil && !errors.Is(err, context.Canceled) {
			c.stopErr = err
			s.record(session.Notice{Level: session.LevelWarning, Text: redact.String(err.Error())})
		}
	case err == nil || s.life.Err() == nil:
		s.conclude(c.id, result)
	case !open.HasHandle():
		s.conclude(c.id, failure(errors.New(fold.CutOff(true))))
	}
}

// conclude ends a call with what its tool returned. It needs s.mu.
func (s *Session) conclude(id string, result tool.Result) {
	_ = s.commit(resultEvent(id, result)) // the turn's end reports a store that still fails
}

func failure(err error) tool.Result {
	return tool.Result{Content: session.Plain(redact.String(err.Error())), IsError: true}
}

func resultEvent(id string, result tool.Result) session.ToolResult {
	end := session.ToolResult{Call: id, State: session.Completed, Content: slices.Clone(result.Content), ExitCode: result.ExitCode}
	if result.IsError {
		end.State = session.Failed
	}
	for i := range end.Content {
		// The store would mend it too, and the history would then differ after a restart.
		end.Content[i].Text = strings.ToValidUTF8(end.Content[i].Text, "\ufffd")
	}
	return end
}

// abort cancels a call, and returns the event that ends it. The call's
// goroutine tells its server meanwhile, so no one waits for the network. It needs s.mu.
func (s *Session) abort(open *fold.OpenCall, why string) session.Event {
	text := "The call did not run: " + why + "."
	if c := s.running[open.ID]; c != nil {
		c.cancel()
		text = "The call was cancelled, because " + why + ". It may have done part of its work."
		if output := strings.TrimSpace(open.Progress.Output); output != "" {
			text += " Its last output:\n" + output
		}
	}
	return session.ToolResult{Call: open.ID, State: session.Cancelled, Content: session.Plain(text), Stopped: true}
}

// cancelCalls cancels running calls, and waits until their servers have been told.
func (s *Session) cancelCalls(ctx context.Context, ids []string, why string) error {
	var (
		calls []*call
		errs  []error
	)
	s.locked(func() {
		var events []session.Event
		for _, id := range ids {
			if open, c := s.state.Call(id), s.running[id]; open != nil && c != nil && s.life.Err() == nil {
				calls, events = append(calls, c), append(events, s.abort(open, why))
			}
		}
		errs = append(errs, s.commit(events...))
	})
	for _, c := range calls {
		select {
		case <-c.done:
			errs = append(errs, c.stopErr)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.Join(errs...)
}

func (s *Session) runningIDs() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.state.Calls() {
		if !c.Private {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
