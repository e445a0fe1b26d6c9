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
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// reportInterval is the least time between two writes of a function's progress.
const reportInterval = 100 * time.Millisecond

// A funcCall connects a function job to its task. It implements [tool.Call].
type funcCall struct {
	typed.NoSession // the task is on disk already
	records         *records
	id              string
	updates         chan session.Progress // holds the newest
}

func (w *workers) runFunc(ctx context.Context, r store.Record, p prepared) ending {
	// Until this is stored, the next server would take the function for one that never began.
	stillWanted := false
	if !w.retry(r.ID, func() (err error) {
		_, stillWanted, err = w.records.update(context.WithoutCancel(ctx), r.ID, func(r *store.Record) { r.Launching = false })
		return err
	}) {
		return nil
	}
	if !stillWanted {
		return failed(errCancelled.Error())
	}
	running := ctx
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	call := funcCall{records: w.records, id: r.ID, updates: make(chan session.Progress, 1)}
	arguments, _ := json.Marshal(p.values) // its parts are JSON
	ended := make(chan ending, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("panic", "job", r.Tool, "cause", cause, "stack", string(debug.Stack()))
				ended <- failed(fmt.Sprintf("the job panicked: %v", cause))
			}
		}()
		result, err := w.opts.Load().Funcs[r.Tool](running, arguments, call)
		switch {
		case err != nil && w.life.Err() != nil:
			ended <- failed(shutDown)
		case err != nil && errors.Is(running.Err(), context.DeadlineExceeded):
			ended <- completed(tool.Result{Content: session.Plain(fmt.Sprintf("it timed out after %v", p.Timeout)), IsError: true})
		case err != nil:
			ended <- failed(err.Error())
		default:
			ended <- completed(result)
		}
	}()
	var throttled <-chan time.Time
	for updates := call.updates; ; {
		select {
		case end := <-ended:
			return end
		case n := <-updates:
			w.records.tryUpdate(ctx, r.ID, func(r *store.Record) { r.Message, r.Done, r.Total = n.Message, n.Done, n.Total })
			updates, throttled = nil, time.After(reportInterval)
		case <-throttled:
			updates = call.updates
		}
	}
}

func completed(result tool.Result) ending {
	return func(r *store.Record) {
		r.End(session.Completed, "done", &job.Result{Content: result.Content, IsError: result.IsError})
	}
}

func (c funcCall) ID() string { return c.id }

func (c funcCall) Report(p session.Progress) {
	for {
		select {
		case c.updates <- p:
			return
		case <-c.updates:
		}
	}
}

// Ask gives the question a key of its own: MCP forbids using one twice.
func (c funcCall) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	q.Key = rand.Text()[:10]
	err := c.records.updateWithRetry(ctx, c.id, func(r *store.Record) {
		if _, answered := r.Answers[q.Key]; answered { // an earlier try succeeded after all
			return
		}
		if r.Questions == nil {
			r.Questions = map[string]session.Question{}
		}
		r.State, r.Questions[q.Key] = session.InputRequired, q
	})
	if err != nil {
		return session.Answer{}, err
	}
	for r, err := range c.records.follow(ctx, c.id) {
		if answer, ok := r.Answers[q.Key]; ok {
			return answer, nil
		}
		if err != nil {
			withdrawn := session.Answer{Key: q.Key, Verdict: session.Dismissed}
			c.records.tryUpdate(context.WithoutCancel(ctx), c.id, func(r *store.Record) { r.Answer(withdrawn) })
			return session.Answer{}, err
		}
	}
	return session.Answer{}, errCancelled
}
