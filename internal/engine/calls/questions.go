package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/session"
)

func (c *call) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if !isValidJSON(q.Schema) {
		return session.Answer{}, errors.New("the question's schema is not JSON")
	}
	ctx, stop := lifetime.Either(ctx, c.ctx)
	defer stop()
	q.Call = c.id
	if answer := journal.Get(c.journal, func(tx *journal.Tx) *session.Answer { return c.logQuestion(tx, q) }); answer != nil {
		return *answer, nil
	}
	answer, shown, err := c.askFrontend(ctx, q)
	if errors.Is(err, frontend.ErrCannotAsk) {
		answer, shown, err = session.Answer{Verdict: session.Declined}, true, nil
	}
	switch {
	case err != nil:
		return answer, err
	case !shown:
		return c.askThroughModel(ctx, q)
	case !isValidJSON(answer.Content):
		return session.Answer{}, errors.New("the answer's content is not JSON")
	}
	answer.Call, answer.Key = c.id, q.Key
	c.journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(c.id) != nil {
			_ = tx.Commit(answer) // at worst the user is asked again after a crash
		}
	})
	return answer, nil
}

// logQuestion returns the answer instead, if the question got one just before a
// restart and the task never did. Logging a question discards any older answer, so that
// a yes to "deploy?" does not count for the next time that the task asks.
func (c *call) logQuestion(tx *journal.Tx, q session.Question) *session.Answer {
	open, own := tx.State.Call(c.id), c.state.In(tx)
	if open == nil || c.ctx.Err() != nil {
		return nil
	}
	answer, answered := open.Answers[q.Key]
	again := slices.Contains(own.asked, q.Key) // perhaps the task rejected the answer
	own.asked = append(own.asked, q.Key)
	if answered && own.replayAnswers && !again {
		return &answer
	}
	_ = tx.Commit(q) // the turn's end reports a store that still fails
	return nil
}

// AskUser puts the question of the running call q.Call to the frontend and logs nothing. shown is
// false if the frontend has no way to show it. Without a way to ask at all, the error
// is [frontend.ErrCannotAsk]. If a message comes first, it is [frontend.ErrUserWrote].
func (cs *Calls) AskUser(ctx context.Context, q session.Question) (answer session.Answer, shown bool, err error) {
	c := journal.Get(cs.opts.Journal, func(tx *journal.Tx) *call { return cs.state.In(tx).running[q.Call] })
	waiting, stop := cs.opts.Front.UntilUserWrites(ctx)
	defer stop()
	if answer, shown, err = c.askFrontend(waiting, q); err != nil && errors.Is(context.Cause(waiting), frontend.ErrUserWrote) {
		err = frontend.ErrUserWrote
	}
	return answer, shown, err
}

func (c *call) askFrontend(ctx context.Context, q session.Question) (answer session.Answer, shown bool, err error) {
	answer, err = c.calls.opts.Front.Ask(ctx, q)
	switch {
	case err == nil:
		return answer, true, nil
	case ctx.Err() != nil || c.ctx.Err() != nil:
		return answer, false, context.Canceled
	case errors.Is(err, frontend.ErrCannotAsk):
		return answer, false, err
	case errors.Is(err, context.Canceled) && journal.Get(c.journal, c.cancelWithTurn):
		// Asking through the model would move the task to the background, out of the cancellation's reach.
		return answer, false, err
	}
	slog.Debug("a question goes through the conversation", "call", c.id, "why", err)
	return answer, false, nil
}

// cancelWithTurn cancels a foreground call and its turn, and reports whether the call was one.
func (c *call) cancelWithTurn(tx *journal.Tx) bool {
	open := tx.State.Call(c.id)
	if open == nil || open.Background {
		return false
	}
	c.turn.Cancel()
	_ = tx.Commit(c.calls.abort(tx, open, ByUser)) // the turn's end reports a store that still fails
	return true
}

// askThroughModel hands the question to the model, and waits for it or the user to answer.
func (c *call) askThroughModel(ctx context.Context, q session.Question) (answer session.Answer, err error) {
	q.Relayed = true
	c.journal.Update(func(tx *journal.Tx) {
		open := tx.State.Call(c.id)
		if open != nil && !slices.ContainsFunc(open.Relayed, func(o session.Question) bool { return o.Key == q.Key }) {
			c.moveToBackground(tx)
			tx.Record(q)
		}
	})
	err = c.journal.Await(ctx, func(tx *journal.Tx) (answered bool) {
		if open := tx.State.Call(c.id); open != nil {
			answer, answered = open.Answers[q.Key]
		}
		return answered
	})
	if err != nil && c.ctx.Err() == nil {
		// The server withdrew the question, so the task is worth waiting for again.
		c.journal.Update(func(tx *journal.Tx) {
			if tx.State.Call(c.id) != nil {
				tx.Record(session.Answer{Call: c.id, Key: q.Key, Verdict: session.Dismissed})
			}
		})
	}
	return answer, err
}

// answerRelayed replies to a task's oldest question in the conversation. reply is a
// JSON object, or the value of a form's only field.
func answerRelayed(tx *journal.Tx, id string, verdict session.Verdict, reply string) error {
	open := tx.State.Call(id)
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
	return tx.Commit(session.Answer{Call: id, Key: q.Key, Verdict: verdict, Content: content})
}

// Relayed returns the questions that wait for an answer in the conversation.
func (cs *Calls) Relayed(tx *journal.Tx) (all []frontend.Pending) {
	for _, open := range tx.State.Calls() {
		for _, q := range open.Relayed {
			p := frontend.Pending{ID: cs.relayedID(tx, q), Reason: frontend.ForQuestion, Question: &q}
			p.Call.ID, p.Call.Title = q.Call, q.Message
			p.Answer = func(tx *journal.Tx, reply frontend.Reply) error {
				answer, err := reply.Answer(q)
				if err != nil {
					return err
				}
				answer.Call, answer.Key = q.Call, q.Key
				return tx.Commit(answer)
			}
			all = append(all, p)
		}
	}
	return all
}

type questionKey struct{ call, key string }

// relayedID makes a question's ID when that is first needed.
func (cs *Calls) relayedID(tx *journal.Tx, q session.Question) string {
	ids, key := cs.state.In(tx).relayedIDs, questionKey{q.Call, q.Key}
	if ids[key] == "" {
		ids[key] = cs.opts.Front.Pending.NewID()
	}
	return ids[key]
}

// forgetRelayedID sees to it that a question which is asked again has another ID.
func (cs *Calls) forgetRelayedID(tx *journal.Tx, r session.Record, _ *fold.OpenCall) {
	if answer, ok := r.Event.(session.Answer); ok {
		delete(cs.state.In(tx).relayedIDs, questionKey{answer.Call, answer.Key})
	}
}
