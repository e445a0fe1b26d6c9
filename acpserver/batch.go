package acpserver

import (
	"sync"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A responder sends the response to one request, and then calls after unless it is nil.
type responder func(response jsonrpc.Message, after func())

func (c *conn) respond(response jsonrpc.Message, after func()) {
	if c.out.Reply(response); after != nil {
		after()
	}
}

// A batch gathers the responses to an array of requests, which v2 allows.
type batch struct {
	out *jsonrpc.Writer
	due int

	mu        sync.Mutex
	responses []jsonrpc.Message
	afters    []func()
}

func (c *conn) receiveBatch(lines []jsonrpc.Line) {
	b := &batch{out: c.out}
	for _, line := range lines {
		if line.Fault != nil || !line.IsResponse() && !line.IsNotification() {
			b.due++
		}
	}
	for _, line := range lines {
		c.receive(line, b.respond)
	}
}

func (b *batch) respond(response jsonrpc.Message, after func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.responses = append(b.responses, response); after != nil {
		b.afters = append(b.afters, after)
	}
	if len(b.responses) < b.due {
		return
	}
	b.out.Reply(b.responses)
	for _, after := range b.afters {
		after()
	}
}
