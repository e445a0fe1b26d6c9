package mcp

import (
	"cmp"
	"sync"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A gauge joins a call's two sources of news: its task's status, and its
// progress notifications. The newer message wins.
type gauge struct {
	link tool.Call
	mu   sync.Mutex
	now  session.Progress
	// begun is set by the first status, which a notification may have overtaken.
	begun bool
}

func (g *gauge) status(state session.TaskState, message string, count task.Count) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.begun || g.now.Message == "" {
		g.now.Message = message
	}
	if count != (task.Count{}) {
		g.now.Done, g.now.Total = count.Done, count.Total
	}
	g.now.State, g.begun = state, true
	g.link.Report(g.now)
}

func (g *gauge) progress(done, total float64, message string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now.Done, g.now.Total, g.now.Message = done, total, cmp.Or(message, g.now.Message)
	g.link.Report(g.now)
}
