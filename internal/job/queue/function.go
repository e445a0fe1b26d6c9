package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// reportInterval is the least time between two writes of a function's progress.
const reportInterval = 100 * time.Millisecond

// A funcCall is a function's line to its task. It implements [tool.Call].
type funcCall struct {
	queue *Queue
	id    string
	news  chan session.Progress // holds the newest
}

func (q *Queue) runFunc(ctx context.Context, r record, p prepared) ending {
	running := ctx
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	call := funcCall{q, r.ID, make(chan session.Progress, 1)}
	arguments, _ := json.Marshal(p.values) // its parts are JSON
	ended := make(chan ending, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("panic", "job", r.Tool, "cause", cause, "stack", string(debug.Stack()))
				ended <- failed(fmt.Sprintf("the job panicked: %v", cause))
			}
		}()
		result, err := q.opts.Funcs[r.Tool](running, arguments, call)
		switch {
		case err != nil && q.life.Err() != nil:
			ended <- failed(shutDown)
		case err != nil && errors.Is(running.Err(), context.DeadlineExceeded):
			ended <- completed(tool.Result{Content: session.Plain(fmt.Sprintf("it timed out after %v", p.Timeout)), IsError: true})
		case err != nil:
			ended <- failed(err.Error())
		default:
			ended <- completed(result)
		}
	}()
	var rested <-chan time.Time
	for news := call.news; ; {
		select {
		case end := <-ended:
			return end
		case n := <-news:
			// The next news replaces it anyway.
			_, _ = q.update(ctx, r.ID, func(r *record) { r.Message, r.Done, r.Total = n.Message, n.Done, n.Total })
			news, rested = nil, time.After(reportInterval)
		case <-rested:
			news = call.news
		}
	}
}

func completed(result tool.Result) ending {
	return func(r *record) {
		r.end(session.Completed, "done", &job.Result{Content: result.Content, IsError: result.IsError})
	}
}

func (c funcCall) ID() string { return c.id }

// Accept does nothing: the task is on disk already.
func (funcCall) Accept(session.Handle) {}

func (c funcCall) Report(p session.Progress) {
	for {
		select {
		case c.news <- p:
			return
		case <-c.news:
		}
	}
}

// Ask gives the question a key of its own: MCP forbids using one twice.
func (c funcCall) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	q.Key = rand.Text()[:10]
	_, err := c.queue.update(ctx, c.id, func(r *record) {
		if r.Questions == nil {
			r.Questions = map[string]session.Question{}
		}
		r.State, r.Questions[q.Key] = session.InputRequired, q
	})
	if err != nil {
		return session.Answer{}, err
	}
	for r, err := range c.queue.follow(ctx, c.id) {
		if answer, ok := r.Answers[q.Key]; ok {
			return answer, nil
		}
		if err != nil {
			withdrawn := session.Answer{Key: q.Key, Verdict: session.Dismissed}
			_, _ = c.queue.update(context.WithoutCancel(ctx), c.id, func(r *record) { r.recordAnswer(withdrawn) })
			return session.Answer{}, err
		}
	}
	return session.Answer{}, errCancelled
}

// recordAnswer closes a question.
func (r *record) recordAnswer(a session.Answer) {
	if r.Answers == nil {
		r.Answers = map[string]session.Answer{}
	}
	r.Answers[a.Key] = a
	delete(r.Questions, a.Key)
	if len(r.Questions) == 0 {
		r.State = session.Working
	}
}
