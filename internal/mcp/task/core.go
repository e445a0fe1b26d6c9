package task

import (
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/session"
)

// resultTimeout bounds fetching the result of a task that has ended.
const resultTimeout = 2 * time.Minute

// fetchResult opens tasks/result, which brings an ended task's result and is
// also the line on which a waiting task's questions come. If it breaks, the
// next poll opens it again.
func (f *Follower) fetchResult(ctx context.Context) {
	if f.fetching {
		return
	}
	f.fetching = true
	ended := f.last.State.Ended()
	f.background(ctx, func() func() {
		bounded := ctx
		if ended {
			var cancel context.CancelFunc
			bounded, cancel = context.WithTimeout(ctx, resultTimeout)
			defer cancel()
		}
		result, err := f.peer.Request(bounded, "tasks/result", Params{TaskID: f.id})
		return func() {
			f.fetching = false
			refusal, refused := errors.AsType[*jsonrpc.Error](err)
			switch {
			case f.last.State == session.Failed:
				f.last.Error = refusal
				f.end(result, f.last.failure())
			case err == nil:
				f.end(result, nil)
			case !ended:
				// The next status says whether the task or only the line failed.
			case Gone(err):
				f.end(nil, lost(err))
			case refused:
				f.end(nil, withMessage(errFailed, refusal.Message))
			default:
				f.loseContact(err)
			}
		}
	})
}
