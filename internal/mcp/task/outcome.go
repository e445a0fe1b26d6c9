package task

import (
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
