package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belay/belay/session"
)

var errFailed = errors.New("the task failed")

// outcome reads an ended status that holds its result, as those of the extension do.
func (s Status) outcome() (json.RawMessage, error) {
	switch {
	case s.State == session.Failed:
		return s.Result, s.failure()
	case s.Result == nil:
		return nil, withMessage(errors.New("the task completed, but its server sent no result"), s.Message)
	}
	return s.Result, nil
}

func (s Status) failure() error {
	err := withMessage(errFailed, s.Message)
	if s.Error != nil && s.Error.Message != s.Message {
		err = withMessage(err, s.Error.Message)
	}
	return err
}

func withMessage(err error, message string) error {
	if message == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, message)
}

func lost(cause error) error {
	return fmt.Errorf("the server no longer knows this task, so its outcome is unknown; it was not run again: %w", cause)
}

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
