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

// A viewedCall is the [tool.Call] of a [taskViewer]. It writes nothing and answers nothing.
type viewedCall struct {
	typed.NoSession
	id   string
	news chan session.Progress // holds the newest
}

func (c viewedCall) ID() string { return c.id }

func (c viewedCall) Report(p session.Progress) {
	for {
		select {
		case c.news <- p:
			return
		case <-c.news:
		}
	}
}

func (viewedCall) Ask(ctx context.Context, _ session.Question) (session.Answer, error) {
	<-ctx.Done()
	return session.Answer{}, ctx.Err()
}

// viewTask shows the changes of a task that no session follows, until it has ended or
// ctx has.
func viewTask(ctx context.Context, follow tool.Func, task session.Task, show func(session.Task)) error {
	following, detach := context.WithCancelCause(context.WithoutCancel(ctx))
	defer detach(nil)
	defer context.AfterFunc(ctx, func() { detach(tool.ErrDetached) })()
	call, ended := viewedCall{id: task.ID, news: make(chan session.Progress, 1)}, make(chan session.ToolResult)
	go func() {
		result, err := follow(following, call)
		if err != nil {
			result = calls.Failure(err)
		}
		ended <- calls.ResultEvent(task.ID, result)
	}()
	for {
		select {
		case p := <-call.news:
			task.Progress, task.Updated = calls.SanitizeProgress(p), time.Now()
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
