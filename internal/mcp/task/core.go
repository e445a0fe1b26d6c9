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

// maxRefusals is how often a completed task's result is asked for again after an
// error, which is then more likely the server's or a gateway's than the task's.
const maxRefusals = 3

// fetchResult opens tasks/result, which brings an ended task's result and is
// also the request during which a waiting task's questions come. If it breaks, the
// next poll opens it again.
func (f *Follower) fetchResult(ctx context.Context) {
	ended := f.last.State.Ended()
	if f.abortResult != nil {
		// The request may die without a word, also one that was opened for a question.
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
				f.refusals++ // a failed task may have output, which a broken request must not cost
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
