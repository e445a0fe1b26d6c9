package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// resultTimeout bounds fetching the result of a task that has ended.
const resultTimeout = 2 * time.Minute

// maxRefusals is how often a completed task's result is requested again after an error. Such an error more
// likely comes from the server or a gateway than from the task.
const maxRefusals = 3

// fetchResult sends tasks/result. That returns an ended task's result, and is also the request during
// which a waiting task's questions arrive. If it fails, the next poll sends it again.
func (f *Follower) fetchResult(ctx context.Context) {
	ended := f.last.State.Ended()
	if f.abortResult != nil {
		// The request may die silently, even one that was sent for a question.
		if ended && time.Since(f.changed) >= resultTimeout {
			f.abortResult()
		}
		return
	}
	open, abort := context.WithCancel(ctx)
	f.abortResult = abort
	f.background(ctx, func() func() {
		defer abort()
		result, err := f.peer.Request(open, "tasks/result", Params{TaskID: f.id})
		return func() {
			f.abortResult = nil
			if f.last.State.Ended() {
				f.changed = time.Now() // the next request gets its own time
			}
			refusal, refused := errors.AsType[*jsonrpc.Error](err)
			switch {
			case IsUnavailable(err):
				f.loseContact(err)
			case f.last.State == session.Failed && err != nil && !refused && f.refusals < maxRefusals:
				f.refusals++ // a failed task may have output, which one broken request must not lose
			case f.last.State == session.Failed:
				f.last.Error = cmp.Or(refusal, f.last.Error)
				f.end(result, f.last.failure())
			case err == nil:
				f.end(result, nil)
			case !ended:
				// The next status says whether the task or only the request failed.
			case isGone(err):
				f.end(nil, lost(err))
			case refused && f.refusals == maxRefusals:
				f.end(nil, withMessage(errFailed, refusal.Message))
			case refused:
				f.refusals++
			default:
				f.loseContact(err)
			}
		}
	})
}
