package engine

import (
	"context"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/session"
)

// A child is a subagent's session. It implements [subagent.Child].
type child struct{ engine *engine }

func (e *engine) openChild(opts subagent.ChildOptions) (subagent.Child, error) {
	c := e.registry.newEngine(e.store, opts.Journal)
	c.parent, c.scope, c.languageServers = e, opts.Scope, e.languageServers
	if c.worktree = opts.Worktree; c.worktree == nil {
		c.sandbox = e.sandbox
	}
	if err := c.start(); err != nil {
		return nil, err
	}
	recoverCalls := c.prepareRecovery()
	c.journal.Update(func(tx *journal.Tx) {
		c.front.Attach(tx, opts.Front).Start(nil)
		recoverCalls(tx)
	})
	return child{c}, nil
}

func (c child) Work(ctx context.Context, prompt string) error {
	receipt, err := c.engine.turns.Admit(ctx, turns.Message{Prompt: session.Prompt{Content: session.Plain(prompt)}})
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

func (c child) Stop(ctx context.Context) error {
	c.engine.turns.Stop(ctx, nil)
	_, err := c.engine.cancelAll(ctx, "its subagent ended")
	return err
}

func (c child) Detach(ctx context.Context) error { return c.engine.detach(ctx, 0) }

// chosenModel returns "" if the session has no model. A child's turn then fails as its parent's would.
func (e *engine) chosenModel() string {
	ref, _ := e.conversation.Models.Chosen()
	return ref
}
