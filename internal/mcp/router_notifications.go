package mcp

import (
	"encoding/json"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/mcp/task"
)

// Notified runs on the connection's read loop, and must not block.
func (r *router) Notified(n mcpgo.JSONRPCNotification) {
	fields := n.Params.AdditionalFields
	switch n.Method {
	case "notifications/progress":
		token, _ := fields["progressToken"].(string)
		done, _ := fields["progress"].(float64)
		total, _ := fields["total"].(float64)
		message, _ := fields["message"].(string)
		r.progressed(token, done, total, message)
	case "notifications/tasks/status", "notifications/tasks":
		data, _ := json.Marshal(fields) // it was JSON a moment ago
		if status, err := task.ParseStatus(data); err == nil {
			r.pushed(status.ID, status)
		}
	case "notifications/tools/list_changed", "notifications/prompts/list_changed":
		r.listChanged()
	case "notifications/subscriptions/acknowledged":
		// Poll once, since what happened before the subscription began will not be pushed.
		granted, _ := fields["notifications"].(map[string]any)
		ids, _ := granted["taskIds"].([]any)
		for _, id := range ids {
			if id, ok := id.(string); ok {
				r.pushed(id, task.Status{})
			}
		}
	}
}

func (r *router) progressed(token string, done, total float64, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := r.calls[token]
	if to == nil {
		return
	}
	if to.follower != nil {
		to.follower.Active()
	}
	to.call.Progress(done, total, message)
}

func (r *router) pushed(id string, status task.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if to := r.tasks[id]; to != nil {
		to.follower.Push(status)
	} else if status.ID != "" {
		r.early.put(status)
	}
}

// earlyPushes keeps the last few statuses of unknown tasks, because a push can
// overtake the reply that brings its task's id.
type earlyPushes []task.Status

func (e *earlyPushes) put(s task.Status) {
	const most = 64
	e.take(s.ID)
	*e = append((*e)[max(0, len(*e)-most):], s)
}

func (e *earlyPushes) take(id string) (task.Status, bool) {
	i := slices.IndexFunc(*e, func(s task.Status) bool { return s.ID == id })
	if i < 0 {
		return task.Status{}, false
	}
	s := (*e)[i]
	*e = slices.Delete(*e, i, i+1)
	return s, true
}
