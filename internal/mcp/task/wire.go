// Package task has MCP tasks: their wire forms in both dialects, which the client and the job server
// share, and the follower that polls one until it has a result.
package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// A Dialect is one of MCP's two designs for tasks.
type Dialect string

const (
	// Core is part of protocol version 2025-11-25.
	Core Dialect = "core"
	// Extension goes with protocol version 2026-07-28 and later.
	Extension Dialect = "extension"
)

// ExtensionID names the extension among capabilities.
const ExtensionID = "io.modelcontextprotocol/tasks"

// A Ref names a task.
type Ref struct {
	ID string `json:"taskId"`
}

// A Summary has the fields of a task that both dialects share.
type Summary struct {
	ID      string            `json:"taskId"`
	State   session.TaskState `json:"status"`
	Message string            `json:"statusMessage,omitempty"`
	Created string            `json:"createdAt"`
	Updated string            `json:"lastUpdatedAt"`
}

// A Status is a task as its server describes it. A server fills in the fields of
// one dialect. Lengths of time are in milliseconds.
type Status struct {
	Summary

	CoreTTL      *float64 `json:"ttl,omitempty"`
	CoreInterval float64  `json:"pollInterval,omitempty"`

	// The rest is the extension's alone.
	ResultType        string             `json:"resultType,omitempty"`
	ExtensionTTL      *float64           `json:"ttlMs,omitempty"`
	ExtensionInterval float64            `json:"pollIntervalMs,omitempty"`
	Result            json.RawMessage    `json:"result,omitempty"`
	Error             *jsonrpc.Error     `json:"error,omitempty"`
	Inputs            map[string]Request `json:"inputRequests,omitempty"`
	Meta              Meta               `json:"_meta,omitzero"`
}

// Meta is the _meta of a status. Only belay's own job server sets Count and Queued.
type Meta struct {
	Subscription json.RawMessage `json:"io.modelcontextprotocol/subscriptionId,omitempty"`
	// Count is here because the extension has no field for it, and no progress token outlives a call.
	Count Count `json:"io.github.belay.belay/progress,omitzero"`
	// Queued says that the task waits for a worker, so its lack of progress is no fault.
	Queued bool `json:"io.github.belay.belay/queued,omitempty"`
}

// A Count is a task's progress.
type Count struct {
	Done  float64 `json:"done"`
	Total float64 `json:"total,omitempty"`
}

// A CoreCreation is the core dialect's reply to a call that became a task.
type CoreCreation struct {
	Task Status `json:"task"`
}

// A Request is something that a server asks of the client.
type Request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// Params are the params of the requests about one task.
type Params struct {
	TaskID    string                     `json:"taskId"`
	Responses map[string]json.RawMessage `json:"inputResponses,omitempty"`
}

// interval returns the interval that the server asks for, or zero if it has no sensible one.
func (s Status) interval() time.Duration {
	ms := cmp.Or(s.CoreInterval, s.ExtensionInterval)
	return time.Duration(min(max(ms, 0), 1e9) * float64(time.Millisecond))
}

// Created returns the task that a reply to tools/call announces, if it does.
func Created(reply json.RawMessage) (Status, Dialect, bool) {
	var r struct {
		Status
		CoreCreation
	}
	_ = json.Unmarshal(reply, &r) // a field of the wrong type must not lose the task's ID
	switch {
	case r.ResultType == "task" && r.ID != "":
		return r.Status, Extension, true
	case r.Task.ID != "":
		return r.Task, Core, true
	}
	return Status{}, "", false
}

// ParseStatus decodes a reply to tasks/get, or a status notification.
func ParseStatus(data json.RawMessage) (Status, error) {
	var s Status
	// A field of the wrong type leaves the others decoded.
	if err := json.Unmarshal(data, &s); err != nil && s.State == "" {
		return s, fmt.Errorf("unreadable task status: %w", err)
	}
	return s, nil
}

var goneWords = regexp.MustCompile(`(?i)task.*(not found|expired|does not exist)|(unknown|no such) task`)

// isGone reports whether err says that the server does not know a task. The specification asks for
// InvalidParams, but some servers only say so in the message.
func isGone(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (refusal.Code == jsonrpc.InvalidParams || refusal.Code == jsonrpc.MethodNotFound || goneWords.MatchString(refusal.Message))
}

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
