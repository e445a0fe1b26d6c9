package jsonrpc

import (
	"context"
	"io"
	"sync"
)

// A Responder sends the response to one request, and then calls after unless it is nil.
type Responder func(response Message, after func())

// A Dispatcher is a server's loop of reading. It answers by itself the lines
// that are no messages, and the requests past [MaxOpen].
type Dispatcher struct {
	Out *Writer
	// Handle gets the other messages, in order and on the goroutine that reads.
	// It answers each request once, at any time. A request of a batch must be
	// answered through respond.
	Handle func(m Message, respond Responder)
	// Open, unless it is nil, holds the requests that count against [MaxOpen].
	Open *Requests
	// Batches, unless it is nil, says whether an array of messages is allowed now.
	Batches func() bool
}

// Run reads until in ends, ctx ends or Out fails, and reports whether it was
// the first. A Read that is pending on in is not waited for.
func (d Dispatcher) Run(ctx context.Context, in io.Reader) (inputEnded bool) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	lines := Read(reading, in)
	for {
		select {
		case line, ok := <-lines:
			if !ok {
				return ctx.Err() == nil
			}
			d.receive(line, d.respond)
		case <-ctx.Done():
			return false
		case <-d.Out.Done():
			return false
		}
	}
}

func (d Dispatcher) receive(line Line, respond Responder) {
	switch {
	case line.Batch != nil && d.Batches != nil && d.Batches():
		d.receiveBatch(line.Batch)
	case line.Fault != nil:
		respond(Response(line.ID, nil, line.Fault), nil)
	case line.IsRequest() && d.Open != nil && d.Open.Len() >= MaxOpen:
		respond(Response(line.ID, nil, errTooManyOpen), nil)
	default:
		d.Handle(line.Message, respond)
	}
}

func (d Dispatcher) respond(response Message, after func()) {
	d.Out.Reply(response)
	if after != nil {
		after()
	}
}

func (d Dispatcher) receiveBatch(lines []Line) {
	b := &batch{out: d.Out}
	for _, line := range lines {
		if line.Fault != nil || line.IsRequest() {
			b.due++
		}
	}
	for _, line := range lines {
		d.receive(line, b.respond)
	}
}

// A batch gathers the responses to an array of requests, to send them as one.
type batch struct {
	out *Writer
	due int

	mu        sync.Mutex
	responses []Message
	afters    []func()
}

func (b *batch) respond(response Message, after func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.responses = append(b.responses, response)
	if after != nil {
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
