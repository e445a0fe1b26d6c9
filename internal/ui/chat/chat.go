// Package chat owns the terminal interface of `belay chat`. What is
// finished is printed into the scrollback, and only the last few rows are redrawn.
package chat

import (
	"context"
	"fmt"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// An Outcome says how a chat has left its session.
type Outcome struct {
	// Working is set if a turn or a task goes on, and Waiting if it needs an answer.
	Working, Waiting bool
}

// A Chat queues a session's events and requests from the time that it is opened, and shows them in
// [Chat.Run].
type Chat struct {
	mu      sync.Mutex
	pending []tea.Msg
	// arrived is signalled when pending has grown.
	arrived lifetime.Signal
}

// The queued messages that are not a [session.Record], an [session.Status] or a [*request].
type (
	menusChanged struct{} // which only needs a redraw
	withdrawn    struct{ *request }
	ended        struct{ err error }
)

// New returns a chat that has no session yet.
func New() *Chat { return &Chat{arrived: lifetime.NewSignal()} }

// Frontend returns what the chat's session is to be opened with.
func (c *Chat) Frontend() frontend.Frontend {
	return frontend.Frontend{
		Turns:   frontend.TurnEnds,
		Show:    func(r session.Record) { c.post(r) },
		Status:  func(s session.Status) { c.post(s) },
		Changed: func() { c.post(menusChanged{}) },
		Permit: func(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
			d := &consent{PermissionRequest: r}
			if err := c.await(ctx, d); err != nil {
				return session.Reject, err
			}
			return d.decision, d.refusal
		},
		Ask: func(ctx context.Context, q session.Question) (session.Answer, error) {
			d := newQuestion(q)
			if err := c.await(ctx, d); err != nil {
				return session.Answer{}, err
			}
			return d.answer()
		},
	}
}

// post queues a message. It never blocks, since a replay arrives before anything reads the queue.
func (c *Chat) post(msg tea.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, msg)
	c.arrived.Notify()
}

func (c *Chat) await(ctx context.Context, d dialog) error {
	r := &request{dialog: d, answered: make(chan struct{})}
	c.post(r)
	select {
	case <-r.answered:
		return nil
	case <-ctx.Done():
		c.post(withdrawn{r})
		return ctx.Err()
	}
}

// Run holds the conversation on stdin and stdout until the user leaves, the session
// is lost or ctx ends. A loss is [client.ErrReplaced] or [client.ErrHostEnded].
func (c *Chat) Run(ctx context.Context, s *client.Session) (Outcome, error) {
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()

	m := newModel(running, s)
	program := tea.NewProgram(m, tea.WithContext(running), tea.WithoutSignalHandler(), tea.WithEnvironment(terminalEnviron()))
	forwarding.Go(func() { c.forward(running, program) })
	forwarding.Go(func() { c.post(ended{s.AwaitLoss(running)}) })
	_, err := program.Run()
	if err != nil {
		return m.outcome(), fmt.Errorf("use the terminal: %w", err)
	}
	return m.outcome(), m.lossErr
}

type (
	messageBatch []tea.Msg
	// A tick brings the elapsed times up to date.
	tick struct{}
)

func (c *Chat) forward(ctx context.Context, program *tea.Program) {
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-seconds.C:
			program.Send(tick{})
		case <-c.arrived:
			c.mu.Lock()
			queued := c.pending
			c.pending = nil
			c.mu.Unlock()
			program.Send(messageBatch(queued))
		}
	}
}
