package mcp

import (
	"testing"

	"github.com/belay/belay/internal/mcp/dial"
)

func TestLogMessagesAreKept(t *testing.T) {
	p := &peer{on: func(m received) string {
		if m.Method == "tools/call" {
			m.send(`"method":"notifications/message","params":{"level":"warning","logger":"db","data":"disk is full"}`)
		}
		return ""
	}}
	opts := newOptions(t)
	r := connect(t, opts, Entry{Local: p})
	r.works("worked")
	r.Close(t.Context())
	text, err := dial.ReadLog(opts.Dirs.State, "p")
	if err != nil {
		t.Fatal(err)
	}
	contains(t, text, "[warning] db: disk is full")
}
