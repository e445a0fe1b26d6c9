package engine

import (
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// An Onlooker is a [tool.Call] that writes nothing and answers nothing.
type Onlooker struct {
	typed.NoSession
	id   string
	news chan session.Progress // holds the newest
}

// NewOnlooker returns an onlooker of the call with this ID.
func NewOnlooker(id string) Onlooker { return Onlooker{id: id, news: make(chan session.Progress, 1)} }

func (o Onlooker) ID() string { return o.id }

func (o Onlooker) Report(p session.Progress) {
	for {
		select {
		case o.news <- p:
			return
		case <-o.news:
		}
	}
}

func (Onlooker) Ask(ctx context.Context, _ session.Question) (session.Answer, error) {
	<-ctx.Done()
	return session.Answer{}, ctx.Err()
}

// Observe shows the changes of a task that no session follows, until it has ended or
// ctx has. folder is that of the task's session.
func Observe(ctx context.Context, follow tool.Func, task session.Task, show func(session.Task)) error {
	following, detach := context.WithCancelCause(context.WithoutCancel(ctx))
	defer detach(nil)
	defer context.AfterFunc(ctx, func() { detach(tool.ErrDetached) })()
	link, ended := NewOnlooker(task.ID), make(chan session.ToolResult)
	go func() {
		result, err := follow(following, link)
		if err != nil {
			result = calls.Failure(err)
		}
		ended <- calls.ResultEvent(task.ID, result)
	}()
	for {
		select {
		case p := <-link.news:
			task.Progress, task.Updated = calls.Tidy(p), time.Now()
			show(task)
		case end := <-ended:
			if errors.Is(context.Cause(following), tool.ErrDetached) {
				return ctx.Err()
			}
			task.Progress, task.Updated = calls.LastProgress(task.Progress, end), time.Now()
			show(task)
			return nil
		}
	}
}
