package server

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// minStep is added to the progress when only the message is new. MCP wants the
// number to grow each time, and a whole step would overtake the job's own count.
const minStep = 1e-6

// A reporter reports progress on one token. A nil reporter reports nothing.
type reporter struct {
	token json.RawMessage

	mu    sync.Mutex
	last  session.Progress
	at    time.Time // the time of last: two streams may report, and one may lag
	value float64
	ended bool
}

func newReporter(token json.RawMessage) *reporter {
	if len(token) == 0 || string(token) == "null" {
		return nil
	}
	return &reporter{token: token}
}

type progressParams struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress float64         `json:"progress"`
	Total    float64         `json:"total,omitempty"`
	Message  string          `json:"message,omitempty"`
	Meta     resultMeta      `json:"_meta,omitzero"`
}

func (m *reporter) report(send sender, t job.Task, meta resultMeta) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := session.Progress{Message: t.Message, Done: t.Done, Total: t.Total}
	m.ended = m.ended || t.State.Ended()
	if m.ended || now == m.last || t.Updated.Before(m.at) {
		return
	}
	m.last, m.at, m.value = now, t.Updated, max(now.Done, m.value+minStep)
	if now.Total < m.value {
		now.Total = 0 // progress above the total would be nonsense
	}
	send(jsonrpc.Notify("notifications/progress", progressParams{m.token, m.value, now.Total, now.Message, meta}))
}
