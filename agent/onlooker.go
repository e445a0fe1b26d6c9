package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// An onlooker is a [tool.Call] that writes nothing and answers nothing.
type onlooker struct {
	id   string
	news chan session.Progress // holds the newest
}

func (o onlooker) ID() string { return o.id }

func (onlooker) Accept(session.Handle) {}

func (o onlooker) Report(p session.Progress) {
	for {
		select {
		case o.news <- p:
			return
		case <-o.news:
		}
	}
}

func (onlooker) Ask(ctx context.Context, _ session.Question) (session.Answer, error) {
	<-ctx.Done()
	return session.Answer{}, ctx.Err()
}

// observe follows a task that no session does.
func (a *Agent) observe(ctx context.Context, task session.Task, show func(session.Task)) error {
	if task.Handle.Source == "" {
		return fmt.Errorf("task %s ran inside a belay process that has gone, so its outcome is unknown", task.ID)
	}
	info, err := a.Info(ctx, task.Session)
	if err != nil {
		return err
	}
	return a.withServers(ctx, info.Dir, func(set *mcp.Set) error {
		follow, err := resolve(set, a.store.Folder(task.Session), task.Handle)
		if err != nil {
			return fmt.Errorf("no belay follows task %s now, and %w", task.ID, err)
		}
		following, detach := context.WithCancelCause(context.WithoutCancel(ctx))
		defer detach(nil)
		defer context.AfterFunc(ctx, func() { detach(tool.ErrDetached) })()
		link, ended := onlooker{task.ID, make(chan session.Progress, 1)}, make(chan session.ToolResult)
		go func() {
			result, err := follow(following, link)
			if err != nil {
				result = failure(err)
			}
			ended <- resultEvent(task.ID, result)
		}()
		for {
			select {
			case p := <-link.news:
				task.Progress, task.Updated = tidy(p), time.Now()
				show(task)
			case end := <-ended:
				if errors.Is(context.Cause(following), tool.ErrDetached) {
					return ctx.Err()
				}
				task.Progress, task.Updated = ending(task.Progress, end), time.Now()
				show(task)
				return nil
			}
		}
	})
}
