// Package task owns MCP tasks as a client sees them: their wire forms in both
// dialects, and the follower that takes one from its handle to its result.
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

// A Status is a task as its server describes it, in either dialect.
type Status struct {
	ID      string            `json:"taskId"`
	State   session.TaskState `json:"status"`
	Message string            `json:"statusMessage"`
	Created string            `json:"createdAt"`
	Updated string            `json:"lastUpdatedAt"`

	CoreInterval      float64 `json:"pollInterval"`
	ExtensionInterval float64 `json:"pollIntervalMs"`

	// The rest is the extension's alone.
	Result json.RawMessage    `json:"result"`
	Error  *jsonrpc.Error     `json:"error"`
	Inputs map[string]Request `json:"inputRequests"`
	Meta   struct {
		Count  Count `json:"io.github.belay.belay/progress"`
		Queued bool  `json:"io.github.belay.belay/queued"`
	} `json:"_meta"`
}

// A Count is how far a task is. Only belay's own job server puts one in a status.
type Count struct {
	Done  float64 `json:"done"`
	Total float64 `json:"total"`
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

// interval returns the server's wish, or zero if it has no sensible one.
func (s Status) interval() time.Duration {
	ms := cmp.Or(s.CoreInterval, s.ExtensionInterval)
	return time.Duration(min(max(ms, 0), 1e9) * float64(time.Millisecond))
}

// Created returns the task that a reply to tools/call announces, if it does.
func Created(reply json.RawMessage) (Status, Dialect, bool) {
	var r struct {
		Status
		Type string  `json:"resultType"`
		Task *Status `json:"task"`
	}
	_ = json.Unmarshal(reply, &r) // an odd field must not cost us the task's id
	switch {
	case r.Type == "task" && r.ID != "":
		return r.Status, Extension, true
	case r.Task != nil && r.Task.ID != "":
		return *r.Task, Core, true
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

// isGone reports whether err is a server's word that it does not know a task.
// The specification asks for InvalidParams; some servers only say so in words.
func isGone(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (refusal.Code == jsonrpc.InvalidParams || refusal.Code == jsonrpc.MethodNotFound || goneWords.MatchString(refusal.Message))
}
