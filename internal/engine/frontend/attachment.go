package frontend

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// An Attachment is a frontend for as long as it is a session's. It calls Show,
// Status and Output from a goroutine of its own, in order and outside the lock.
type Attachment struct {
	Frontend
	feed *journal.Feed
	// attached ends when the frontend is dropped or replaced.
	attached context.Context
	detach   context.CancelFunc
	// exited is closed when the goroutine has ended.
	exited chan struct{}
	// overdue counts the requests for files that were given up, and are still unanswered.
	overdue atomic.Int32
}

// Start shows the replay, unless that is nil, and then what has happened since the attaching.
func (a *Attachment) Start(replay iter.Seq[session.Record]) {
	go func() {
		defer close(a.exited)
		if replay != nil {
			a.showAll(replay)
		}
		for {
			select {
			case <-a.feed.Ready():
			case <-a.feed.Stopped():
				return
			}
			for _, item := range a.feed.Take() {
				a.deliver(item)
			}
		}
	}()
}

func (a *Attachment) showAll(replay iter.Seq[session.Record]) {
	for r := range replay {
		if a.stopped() {
			return
		}
		a.deliver(journal.Item{Record: r})
	}
}

func (a *Attachment) stopped() bool {
	select {
	case <-a.feed.Stopped():
		return true
	default:
		return false
	}
}

func (a *Attachment) deliver(item journal.Item) {
	defer fault.CatchPanic(nil)
	if a.stopped() {
		return
	}
	if item.Run != nil {
		item.Run()
	} else if a.Show != nil {
		a.Show(item.Record)
	}
}

// ShowOnly shows records to this frontend, and logs nothing.
func (a *Attachment) ShowOnly(records ...session.Record) {
	for _, r := range records {
		a.feed.Add(journal.Item{Record: r})
	}
}

// ShowStatus passes a status on, after the events so far.
func (a *Attachment) ShowStatus(s session.Status) {
	if a.Status != nil {
		a.feed.Add(journal.Item{Run: func() { a.Status(s) }})
	}
}

// ShowDrafts passes on the calls that the model is writing, after the events so far.
func (a *Attachment) ShowDrafts(calls []session.ToolCall) {
	if a != nil && a.Drafts != nil {
		a.feed.Offer(journal.Item{Run: func() { a.Drafts(calls) }}, len(calls))
	}
}

// ShowReplaced says that another frontend has taken the session over.
func (a *Attachment) ShowReplaced() {
	if a != nil && a.Replaced != nil {
		defer fault.CatchPanic(nil)
		a.Replaced()
	}
}

// ShowOutput passes a command's output on. It reports false if the frontend has
// fallen too far behind to get it.
func (a *Attachment) ShowOutput(call, text string) bool {
	if a == nil || a.Output == nil || text == "" {
		return true
	}
	return a.feed.Offer(journal.Item{Run: func() { a.Output(call, text) }}, len(text))
}

// CatchUp returns once the frontend has been shown all so far, or has gone, or ctx
// has ended. A nil attachment has nothing to be shown.
func (a *Attachment) CatchUp(ctx context.Context) {
	if a != nil {
		a.feed.CatchUp(ctx)
	}
}

// Close shows a dropped frontend the rest, for as long as ctx lasts.
func (a *Attachment) Close(ctx context.Context) {
	if a == nil {
		return
	}
	a.feed.CatchUp(ctx)
	a.feed.Stop()
	select {
	case <-a.exited:
	case <-ctx.Done(): // it ends when the frontend's function returns
	}
}
