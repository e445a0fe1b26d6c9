package agent

import (
	"context"
	_ "embed"
	"fmt"
	"runtime"

	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// converse is the turn loop: fold the history, stream the model, run the calls,
// repeat. When the model has no more to do, the turn idles until one of its
// tasks ends, the user writes, or there is nothing left to wait for.
func (s *Session) converse(t *Turn) (session.StopReason, error) {
	s.servers.Start()
	s.servers.Await(t.ctx)
	s.awaitReattached(t.ctx)
	for t.ctx.Err() == nil {
		reply, tools, err := s.step(t.ctx)
		if err != nil || reply.Stop != session.StopDone {
			return reply.Stop, err
		}
		if len(reply.Calls) > 0 {
			s.runCalls(t, tools, modelCalls(reply.Calls))
			s.servers.Await(t.ctx) // a call may have changed its server's tools
		} else if !s.idle(t.ctx) {
			break
		}
	}
	return session.StopDone, nil
}

// step asks the model once, and returns the tools that its calls may name.
func (s *Session) step(ctx context.Context) (reply model.Reply, tools []tool.Tool, err error) {
	var (
		m       *model.Model
		request model.Request
	)
	s.locked(func() {
		if m, err = s.openModel(ctx); err == nil {
			box := s.toolbox(m)
			err = s.startStep()
			request, tools = model.Request{System: s.system(), Messages: s.history.Messages(), Tools: box.offered}, box.all
		}
	})
	if err != nil {
		return reply, nil, err
	}
	if reply, err = m.Stream(ctx, request, s.emit); err == nil {
		s.emit(session.StepEnd{Usage: reply.Usage})
	}
	return reply, tools, err
}

// startStep needs s.mu. Once calls run in the background, a step's start decides
// where their results stand in the history, and losing it in a crash would
// rewrite what the model has read. Other sessions are spared the wait for the disk.
func (s *Session) startStep() error {
	if s.yielded {
		return s.commit(session.StepStart{})
	}
	s.record(session.StepStart{})
	return nil
}

// idle spends no tokens, and returns true when the model has news to read.
func (s *Session) idle(ctx context.Context) (news bool) {
	_ = s.await(ctx, func() bool {
		news = s.state.Unread
		return news || !s.state.Awaiting()
	})
	return news
}

//go:embed system.md
var systemPrompt string

// system holds nothing that changes by itself, such as the date: it heads the
// prefix that providers cache.
func (s *Session) system() string {
	return fmt.Sprintf("%s\nThe project is in %s, on %s.", systemPrompt, s.dir, runtime.GOOS)
}
