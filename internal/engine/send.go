package engine

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// A Message is a prompt or a slash command.
type Message struct {
	Content []session.Part
	// ID, if set, is from [turns.NewMessageID]. By it, a frontend knows its own message among the events.
	ID string
	// Key makes a resend harmless: a session takes each key once.
	Key string
	// Steer makes the message fail with [fault.ErrNoTurn] unless a turn is open.
	Steer bool
	// Until, if set, makes the message a goal with this check.
	Until string
	// Embed has belay read the files that Content links to.
	Embed bool
}

// Send stores a message and starts work on it, or has it join the open turn. Without an
// error, the message is on disk. A receipt with a turn may come with an error too: that
// turn then fails alike. ctx bounds only the sending.
func (s *Session) Send(ctx context.Context, m Message) (turns.Receipt, error) {
	if !slices.ContainsFunc(m.Content, func(p session.Part) bool { return p.Type != session.TextPart || strings.TrimSpace(p.Text) != "" }) {
		return turns.Receipt{}, fault.Invalid("the prompt is empty")
	}
	e := s.engine
	preparation := e.turns.Prepare(ctx)
	message := e.prepareMessage(preparation.Context, m)
	message.Prompt.Unattended = s.attachment.Unattended
	message.ID, message.Key, message.Steer, message.Preparation, message.From = m.ID, m.Key, m.Steer, preparation, s.attachment
	receipt, err := e.turns.Admit(ctx, message)
	s.CatchUp(ctx)
	return receipt, err
}

// prepareMessage does all that can wait before a message is admitted.
func (e *engine) prepareMessage(preparing context.Context, sent Message) turns.Message {
	if e.scope.Env.Stale() && journal.Get(e.journal, e.front.Count) > 0 { // a prompt can overtake the news of a save
		e.scope.Reload()
	}
	if sent.Embed {
		sent.Content = e.embedMentions(sent.Content)
	}
	e.secrets.beforePrompt(sent.Content)
	m := command.Parse(preparing, e.commands, sent.Content)
	if sent.Until != "" {
		m.Err = command.MakeGoal(e.commands, &m, sent.Until)
	}
	if m.Err != nil {
		return turns.Message{Err: m.Err}
	}
	if m.Command != nil {
		return m
	}
	m.Err = e.scope.Env.Current().Err
	if m.Err != nil {
		return m
	}
	// A file that waits for the user's trust may bring the model.
	if _, err := e.conversation.Models.Open(preparing); preparing.Err() == nil && len(e.scope.Untrusted()) == 0 {
		m.Err = err
	}
	if m.Err == nil {
		m.Err = e.hooks.beforePrompt(preparing, sent.Content)
	}
	return m
}

// Prompt sends a text, and returns the events until its turn ends. Package agent documents it.
func (s *Session) Prompt(ctx context.Context, text string) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		j, feed := s.engine.journal, journal.NewFeed(false)
		j.Update(func(tx *journal.Tx) { tx.Subscribe(feed) })
		defer j.Update(func(tx *journal.Tx) { tx.Unsubscribe(feed) })
		receipt, err := s.Send(ctx, Message{Content: session.Plain(text)})
		turn := receipt.Turn
		if turn == nil {
			yield(nil, err)
			return
		}
		defer turn.Cancel()
		defer context.AfterFunc(ctx, turn.Cancel)()
		for ended := false; !ended; {
			select {
			case <-feed.Ready():
			case <-turn.Done():
				ended = true
			}
			for _, item := range feed.Take() {
				if !yield(item.Record.Event, nil) {
					return
				}
			}
		}
		if err := turn.Wait().Err; err != nil {
			yield(nil, err)
		} else if err := ctx.Err(); err != nil {
			yield(nil, err)
		}
	}
}
