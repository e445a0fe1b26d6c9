package task

import (
	"encoding/json"
	"errors"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// unavailableCode is the job server's own error code. Other servers may mean something else by it, so the
// error's data identifies it too.
const unavailableCode = -32010

// Unavailable is a job server's error while it cannot reach its database.
func Unavailable() *jsonrpc.Error {
	return &jsonrpc.Error{
		Code:    unavailableCode,
		Message: "the job server cannot reach its database, so nothing was done: try again in a moment",
		Data:    json.RawMessage(`{"retryable":true}`),
	}
}

// IsUnavailable reports whether err is [Unavailable], which says nothing about a task.
func IsUnavailable(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || refusal.Code != unavailableCode {
		return false
	}
	var data struct {
		Retryable bool `json:"retryable"`
	}
	return json.Unmarshal(refusal.Data, &data) == nil && data.Retryable
}
