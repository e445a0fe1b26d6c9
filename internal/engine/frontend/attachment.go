package frontend

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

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
	state   journal.Guarded[attachmentState]
}

type attachmentState struct {
	hasWritten, isStalled bool
	// missed counts, by call, the bytes of output that it was too far behind to get.
	missed map[string]int64
}

func newAttachment(f Frontend) *Attachment {
	a := &Attachment{Frontend: f, feed: journal.NewFeed(!f.Remote), exited: make(chan struct{})}
	a.attached, a.detach = context.WithCancel(context.Background())
	return a
}

// maxBehind is how many bytes may wait for a remote frontend.
const maxBehind = 16 << 20

// add queues an item, or gives a remote frontend up that has fallen too far behind.
func (a *Attachment) add(item journal.Item) {
	switch {
	case a.stopped():
	case a.feed.Add(item) > maxBehind && a.Remote:
		a.feed.Stop()
		a.feed.Take()
		if a.TooSlow != nil {
			a.TooSlow()
		}
	}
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
		a.add(journal.Item{Run: func() { a.Status(s) }})
	}
}

// ShowReplaced says that the frontend has lost the session without leaving it.
func (a *Attachment) ShowReplaced() {
	if a.Replaced != nil {
		defer fault.CatchPanic(nil)
		a.Replaced()
	}
}

// ShowOutput passes a command's output on. A frontend that has fallen behind misses it, and is told so later.
func (a *Attachment) ShowOutput(tx *journal.Tx, call, text string) {
	if a.Output == nil || text == "" {
		return
	}
	state, shown := a.state.In(tx), text
	if missed := state.missed[call]; missed > 0 {
		shown = LeftOut(missed) + text
	}
	if a.feed.Offer(journal.Item{Run: func() { a.Output(call, shown) }}, len(shown)) {
		delete(state.missed, call)
		return
	}
	if state.missed == nil {
		state.missed = map[string]int64{}
	}
	state.missed[call] += int64(len(text))
}

// LeftOut returns the line that stands for a gap in a command's output.
func LeftOut(bytes int64) string { return fmt.Sprintf("\n[… %d bytes left out …]\n", bytes) }

// CatchUp returns once the frontend has been shown all so far, or has gone, or ctx
// has ended. A nil attachment has nothing to be shown.
func (a *Attachment) CatchUp(ctx context.Context) {
	if a != nil {
		a.feed.CatchUp(ctx)
	}
}

// Close shows a dropped frontend the rest, for as long as ctx lasts.
func (a *Attachment) Close(ctx context.Context) {
	a.feed.CatchUp(ctx)
	a.feed.Stop()
	select {
	case <-a.exited:
	case <-ctx.Done(): // it ends when the frontend's function returns
	}
}

// dismissWait is how long a frontend that has not asked to go gets to be shown the rest.
const dismissWait = time.Second

// Dismiss closes dropped frontends that have not asked to go, and tells them so.
func Dismiss(ctx context.Context, dropped []*Attachment) {
	ctx, cancel := context.WithTimeout(ctx, dismissWait)
	defer cancel()
	for _, a := range dropped {
		a.Close(ctx)
		a.ShowReplaced()
	}
}
