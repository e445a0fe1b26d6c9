package mcp

import (
	"testing"

	"github.com/belay/belay/internal/mcp/dial"
)

func TestLogMessagesAreKept(t *testing.T) {
	p := &peer{conn: func(m received) string {
		if m.Method == "tools/call" {
			m.send(`"method":"notifications/message","params":{"level":"warning","logger":"db","data":"disk is full"}`)
		}
		return ""
	}}
	host := newHost(t)
	r := connect(t, host, Entry{Local: p})
	r.works("worked")
	r.Close(t.Context())
	text, err := dial.ReadLog(host.Dirs.State, "p")
	if err != nil {
		t.Fatal(err)
	}
	contains(t, text, "[warning] db: disk is full")
}
