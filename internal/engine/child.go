package engine

import (
	"context"

	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/session"
)

// A child is a subagent's session. It implements [subagent.Child].
type child struct{ engine *Engine }

func openChild(shared Shared, opts subagent.ChildOptions) (subagent.Child, error) {
	if opts.OwnSandbox {
		shared.sandbox = nil
	}
	e, err := open(shared, opts.Journal, func(*Engine) *scope.Scope { return opts.Scope })
	if err != nil {
		return nil, err
	}
	recoverCalls := e.Recover()
	e.Journal.Update(func(tx *journal.Tx) {
		attached, _ := e.Front.Attach(tx, opts.Front)
		attached.Start(nil)
		recoverCalls(tx)
	})
	return child{e}, nil
}

func (c child) Work(ctx context.Context, prompt string) error {
	receipt, err := c.engine.Turns.Admit(ctx, turns.Message{Prompt: session.Prompt{Content: session.Plain(prompt)}})
	if err != nil {
		return err
	}
	select {
	case <-receipt.Turn.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c child) Stop(ctx context.Context) {
	c.engine.Turns.Stop(ctx, nil)
	_, _ = c.engine.CancelAll(ctx, "its subagent ended") // the child's notices say what failed
}

func (c child) Detach(ctx context.Context) error { return c.engine.Detach(ctx, 0) }

// chosenModel returns "" if the session has no model. A child's turn then fails as its parent's would.
func (e *Engine) chosenModel() string {
	ref, _ := e.Conversation.Models.Chosen()
	return ref
}
