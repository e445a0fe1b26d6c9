package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay/belay/session"
)

// ErrUnfinished means that a task is not known to have completed or failed.
var ErrUnfinished = errors.New("the task has no result")

// Collect asks once for what [Follower.Run] would return of a task that has completed or failed.
func Collect(ctx context.Context, id string, dialect Dialect, peer Peer) (json.RawMessage, error) {
	reply, err := peer.Request(ctx, "tasks/get", Params{TaskID: id})
	if err != nil {
		return nil, ErrUnfinished
	}
	s, _ := ParseStatus(reply) // or it has no state
	if s.State != session.Completed && s.State != session.Failed {
		return nil, ErrUnfinished
	}
	if dialect == Core {
		s.Result, err = peer.Request(ctx, "tasks/result", Params{TaskID: id})
	}
	if err != nil && s.State == session.Completed {
		return nil, fmt.Errorf("the task completed, but its result could not be fetched: %w", err)
	}
	return s.outcome()
}
