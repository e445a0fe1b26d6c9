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
	s.servers.Await(t.ctx)
	s.awaitReattached(t.ctx)
	for t.ctx.Err() == nil {
		tools := s.tools()
		reply, err := s.step(t.ctx, tools)
		if err != nil || reply.Stop != session.StopDone {
			return reply.Stop, err
		}
		if len(reply.Calls) > 0 {
			s.runCalls(t, tools, modelCalls(reply.Calls))
		} else if !s.idle(t.ctx) {
			break
		}
	}
	return session.StopDone, nil
}

// step asks the model once.
func (s *Session) step(ctx context.Context, tools []tool.Tool) (model.Reply, error) {
	request := model.Request{System: s.system(), Tools: make([]model.Tool, len(tools))}
	for i, t := range tools {
		request.Tools[i] = model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
	}
	var (
		m   *model.Model
		err error
	)
	s.locked(func() {
		if m, err = s.openModel(ctx); err == nil {
			err = s.startStep()
			request.Messages = s.history.Messages()
		}
	})
	if err != nil {
		return model.Reply{}, err
	}
	reply, err := m.Stream(ctx, request, s.emit)
	if err == nil {
		s.emit(session.StepEnd{Usage: reply.Usage})
	}
	return reply, err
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
