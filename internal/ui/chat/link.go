package chat

import (
	"context"
	"errors"
	"slices"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A link is an open session, with the queue of its events and requests that the chat has not shown yet.
type link struct {
	*client.Session
	folders Folders

	mu      sync.Mutex
	pending []tea.Msg
	// arrived is signalled when pending has grown.
	arrived lifetime.Signal
}

// The queued messages that are not a [session.Record], an [session.Status] or a [*request].
type (
	menusChanged struct{} // which only needs a redraw
	withdrawn    struct{ *request }
	ended        struct{ err error }
)

// A messageBatch is what a link had queued.
type messageBatch struct {
	from     *link
	messages []tea.Msg
}

func openLink(ctx context.Context, sessions Sessions, opts client.Options) (_ *link, err error) {
	l := &link{arrived: lifetime.NewSignal()}
	opts.Frontend = l.frontend()
	if l.Session, err = sessions.Open(ctx, opts); err != nil {
		return nil, err
	}
	if err = l.AwaitMenus(ctx); err == nil {
		l.folders, err = sessions.Folders(ctx, l.ID())
	}
	if err != nil {
		return nil, errors.Join(err, l.Leave())
	}
	return l, nil
}

func (l *link) frontend() frontend.Frontend {
	return frontend.Frontend{
		Turns:   frontend.TurnEnds,
		Show:    func(r session.Record) { l.post(r) },
		Status:  func(s session.Status) { l.post(s) },
		Changed: func() { l.post(menusChanged{}) },
		Permit: func(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
			d := &consent{PermissionRequest: r}
			if err := l.await(ctx, d); err != nil {
				return session.Reject, err
			}
			return d.decision, d.refusal
		},
		Ask: func(ctx context.Context, q session.Question) (session.Answer, error) {
			d := newQuestion(q)
			if err := l.await(ctx, d); err != nil {
				return session.Answer{}, err
			}
			return d.answer()
		},
	}
}

// post queues a message. It never blocks, since a replay arrives before anything reads the queue.
func (l *link) post(msg tea.Msg) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(l.pending, msg)
	l.arrived.Notify()
}

func (l *link) await(ctx context.Context, d dialog) error {
	r := &request{dialog: d, answered: make(chan struct{})}
	l.post(r)
	select {
	case <-r.answered:
		return nil
	case <-ctx.Done():
		l.post(withdrawn{r})
		return ctx.Err()
	}
}

// follow returns the commands that bring the link's first batch, and queue its end.
func (l *link) follow(ctx context.Context) tea.Cmd {
	return tea.Batch(l.nextBatch(ctx), func() tea.Msg {
		l.post(ended{l.AwaitLoss(ctx)})
		return nil
	})
}

func (l *link) nextBatch(ctx context.Context) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case <-l.arrived:
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		batch := messageBatch{l, l.pending}
		l.pending = nil
		return batch
	}
}

// option returns the zero value if the session has none of this ID.
func (l *link) option(id string) session.Option {
	options := l.Options()
	if i := slices.IndexFunc(options, func(o session.Option) bool { return o.ID == id }); i >= 0 {
		return options[i]
	}
	return session.Option{}
}
