package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/session"
)

func (c *call) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if !storable(q.Schema) {
		return session.Answer{}, errors.New("the question's schema is not JSON")
	}
	s := c.session
	ctx, stop := either(ctx, c.ctx)
	defer stop()
	q.Call = c.id
	if answer, ok := c.pose(q); ok {
		return answer, nil
	}
	answer, shown, err := c.askFrontend(ctx, q)
	if err != nil {
		return answer, err
	}
	if !shown {
		return c.relay(ctx, q)
	}
	if !storable(answer.Content) {
		return session.Answer{}, errors.New("the answer's content is not JSON")
	}
	answer.Call, answer.Key = c.id, q.Key
	s.locked(func() {
		if s.state.Call(c.id) != nil {
			_ = s.commit(answer) // at worst the user is asked again after a crash
		}
	})
	return answer, nil
}

// storable is false of a field that would fail every later write of the log.
func storable(field json.RawMessage) bool { return len(field) == 0 || json.Valid(field) }

// pose logs a question, unless it was answered just before a restart and the
// task never got the answer. Logging it voids any older answer, so that a yes to
// "deploy?" does not count for the next time that the task asks.
func (c *call) pose(q session.Question) (answer session.Answer, answered bool) {
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.state.Call(c.id)
	if open == nil || c.ctx.Err() != nil {
		return answer, false
	}
	answer, answered = open.Answers[q.Key]
	again := slices.Contains(c.posed, q.Key) // perhaps the task disliked the answer
	c.posed = append(c.posed, q.Key)
	if answered && c.owed && !again {
		return answer, true
	}
	_ = s.commit(q) // the turn's end reports a store that still fails
	return answer, false
}

// cancelWithTurn cancels a foreground call and its turn, and reports whether the call was one.
func (c *call) cancelWithTurn() bool {
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.state.Call(c.id)
	if open == nil || open.Background {
		return false
	}
	for t := range s.turns {
		if slices.Contains(t.calls, c.id) {
			t.cancel()
		}
	}
	_ = s.commit(s.abort(open, byUser)) // as in conclude
	return true
}

// askFrontend waits for a frontend if the session is closed, and asks the next
// one if this one goes.
func (c *call) askFrontend(ctx context.Context, q session.Question) (answer session.Answer, shown bool, err error) {
	s := c.session
	for {
		var front *attachment
		if err := s.await(ctx, func() bool { front = s.front; return front != nil }); err != nil {
			return answer, false, err
		}
		if front.Ask == nil {
			return session.Answer{Verdict: session.Declined}, true, nil
		}
		asking, stop := front.during(ctx)
		answer, err = front.Ask(asking, q)
		stop()
		switch {
		case err == nil:
			return answer, true, nil
		case ctx.Err() != nil || c.ctx.Err() != nil:
			return answer, false, context.Canceled
		case front.life.Err() == nil && errors.Is(err, context.Canceled) && c.cancelWithTurn():
			// Relaying would move the task to the background, out of the cancellation's reach.
			return answer, false, err
		case front.life.Err() == nil:
			slog.Debug("a question goes through the conversation", "call", c.id, "why", err)
			return answer, false, nil
		}
	}
}

// relay hands the question to the model, and waits for it or the user to answer.
func (c *call) relay(ctx context.Context, q session.Question) (answer session.Answer, err error) {
	s := c.session
	q.Relayed = true
	s.locked(func() {
		open := s.state.Call(c.id)
		if open != nil && !slices.ContainsFunc(open.Relayed, func(o session.Question) bool { return o.Key == q.Key }) {
			c.moveToBackground()
			s.record(q)
		}
	})
	err = s.await(ctx, func() (answered bool) {
		if open := s.state.Call(c.id); open != nil {
			answer, answered = open.Answers[q.Key]
		}
		return answered
	})
	if err != nil && c.ctx.Err() == nil && s.life.Err() == nil {
		// The server withdrew the question, so the task is worth waiting for again.
		s.locked(func() {
			if s.state.Call(c.id) != nil {
				s.record(session.Answer{Call: c.id, Key: q.Key, Verdict: session.Dismissed})
			}
		})
	}
	return answer, err
}

// answer replies to a task's oldest relayed question. reply is a JSON object,
// or the value of a form's only field.
func (s *Session) answer(id string, verdict session.Verdict, reply string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.state.Call(id)
	if open == nil || len(open.Relayed) == 0 {
		return fmt.Errorf("task %s has no open question", id)
	}
	q := open.Relayed[0]
	var content json.RawMessage
	if verdict == session.Accepted && q.URL == "" {
		var err error
		if content, err = form.Parse(q.Schema).Fill(reply); err != nil {
			return fmt.Errorf("the answer does not fit the question: %w", err)
		}
	}
	return s.commit(session.Answer{Call: id, Key: q.Key, Verdict: verdict, Content: content})
}
