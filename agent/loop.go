package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// maxMistakes is how often a reply that is no answer is asked for again.
const maxMistakes = 2

// converse is the turn loop: fold the history, stream the model, run the calls,
// repeat. When the model has no more to do, the turn idles until one of its
// tasks ends, the user writes, or there is nothing left to wait for. For a
// frontend that wakes, the turn ends instead, and news opens the next.
func (s *Session) converse(t *Turn) (session.StopReason, error) {
	s.servers.Start()
	s.servers.Await(t.ctx)
	s.awaitReattached(t.ctx)
	for mistakes := 0; t.ctx.Err() == nil; {
		if s.overLimit(&s.brake) {
			return session.StopSteps, nil
		}
		reply, tools, err := s.step(t.ctx)
		toModel, toUser := reply.Mistake(describeTools(tools))
		if toModel == "" {
			mistakes = 0
		}
		switch {
		case errors.Is(err, errOutdated):
		case err != nil || reply.Stop != session.StopDone:
			if reply.CutCall != "" {
				s.emit(session.Remark{Text: fmt.Sprintf("The token limit cut your last reply off in its call of %s, so none of its calls ran. Do that work in smaller calls.", reply.CutCall)})
			}
			return reply.Stop, err
		case toModel != "" && mistakes == maxMistakes:
			return session.StopError, fmt.Errorf("%s, %d times in a row; write again, or choose another model", toUser, mistakes+1)
		case toModel != "":
			mistakes++
			s.emit(session.Remark{Text: toModel})
		case s.repeats(&s.brake, reply.Calls):
			return session.StopSteps, nil
		case len(reply.Calls) > 0:
			s.runCalls(t, tools, modelCalls(reply.Calls))
			s.servers.Await(t.ctx) // a call may have changed its server's tools
		case !s.idle(t.ctx):
			return session.StopDone, nil
		}
	}
	return session.StopCancelled, nil
}

// step gets one reply from the model, and returns the tools that its calls may name.
func (s *Session) step(ctx context.Context) (reply model.Reply, tools []tool.Tool, err error) {
	var m *model.Model
	s.locked(func() {
		if m, err = s.openModel(ctx); err == nil {
			err = s.startStep()
		}
	})
	if err != nil {
		return reply, nil, err
	}
	var request model.Request
	build := func() model.Request {
		s.locked(func() { request, tools = s.request(m) })
		return request
	}
	if reply, err = s.fitting(ctx, m, build); err != nil {
		return reply, nil, err
	}
	s.locked(func() {
		s.record(session.StepEnd{Usage: reply.Usage, Model: m.Ref(), Cost: reply.Cost})
		s.recordMeter(m, cmp.Or(reply.Usage.Prompt(), request.Size)+reply.Usage.Output)
	})
	return reply, tools, nil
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

// request needs s.mu.
func (s *Session) request(m *model.Model) (model.Request, []tool.Tool) {
	box := s.toolbox(m)
	r := model.Request{System: s.system(), Messages: s.history.Messages(), Tools: box.offered, Effort: s.state.Settings[effortOption]}
	overhead := fold.Tokens(r.System)
	for _, t := range r.Tools {
		overhead += t.Tokens()
	}
	r.Size = s.history.Tokens(overhead)
	return r, box.all
}

// idle spends no tokens, and returns true when the model has news to read.
func (s *Session) idle(ctx context.Context) (news bool) {
	_ = s.await(ctx, func() bool {
		news = s.unread()
		return news || s.wakes() || !s.state.Awaiting()
	})
	return news
}
