package mcp

import (
	"cmp"
	"sync"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A progressMerger merges a call's two sources of progress: its task's status, and its progress
// notifications. The newer message wins.
type progressMerger struct {
	toolCall tool.Call
	mu       sync.Mutex
	now      session.Progress
	// begun is set by the first status, which may arrive after a newer notification.
	begun bool
}

func (m *progressMerger) status(state session.TaskState, message string, count task.Count) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.begun || m.now.Message == "" {
		m.now.Message = message
	}
	if count != (task.Count{}) {
		m.now.Done, m.now.Total = count.Done, count.Total
	}
	m.now.State, m.begun = state, true
	m.toolCall.Report(m.now)
}

func (m *progressMerger) notified(done, total float64, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Done, m.now.Total, m.now.Message = done, total, cmp.Or(message, m.now.Message)
	m.toolCall.Report(m.now)
}
