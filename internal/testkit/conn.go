package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// A Conn is an editor's JSON-RPC connection to belay. It holds each message to ACP's schema.
type Conn struct {
	process *Process
	batches bool // belay may send them
	schema  *Schema
	wire    syncBuffer // all that belay has sent but chunks
	faults  *faults
	// handle takes a request or a notification, and sawResult a result before its request does.
	handle    func(m message) (answer *message)
	sawResult func(json.RawMessage)

	writing sync.Mutex
	stdin   io.WriteCloser
	// paused is set while the editor does not read, and is closed when it reads again.
	paused atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	requests map[string]*Request // by id
	strays   []message           // responses to lines that were sent raw
}

// A Request is one that the editor has sent.
type Request struct {
	conn     *Conn
	method   string
	response *message // guarded by conn.mu
}

// StopReading leaves belay's output in its pipe until [Conn.ReadOn]. The editor can still send.
func (c *Conn) StopReading() { c.paused.CompareAndSwap(nil, new(make(chan struct{}))) }

// ReadOn resumes reading after [Conn.StopReading].
func (c *Conn) ReadOn() {
	if deaf := c.paused.Swap(nil); deaf != nil {
		close(*deaf)
	}
}

// HangUp closes belay's stdin.
func (c *Conn) HangUp() error { return c.stdin.Close() }

// SendRaw writes bytes to belay as they are.
func (c *Conn) SendRaw(data []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stdin.Write(data)
	return err
}

// NextStray waits for the next response to a raw line, and returns its error.
func (c *Conn) NextStray() error {
	var m message
	err := c.until("a response to a raw line", &c.mu, func() bool {
		if len(c.strays) == 0 {
			return false
		}
		m, c.strays = c.strays[0], c.strays[1:]
		return true
	})
	if err == nil && m.Error != nil {
		return m.Error
	}
	return err
}

// Send sends a request. If belay has gone, [Request.Wait] says so.
func (c *Conn) Send(method string, params any) *Request {
	r := &Request{conn: c, method: method}
	c.mu.Lock()
	id := encode(len(c.requests) + 1)
	c.requests[string(id)] = r
	c.mu.Unlock()
	_ = c.SendRaw(message{ID: id, Method: method, Params: encode(params)}.line())
	return r
}

// Wait waits for the response and decodes it into result, unless that is nil.
// A refusal is an [*RPCError].
func (r *Request) Wait(result any) error {
	if err := r.conn.until("the response to "+r.method, &r.conn.mu, func() bool { return r.response != nil }); err != nil {
		return err
	}
	switch {
	case r.response.Error != nil:
		return r.response.Error
	case result == nil:
		return nil
	}
	return json.Unmarshal(r.response.Result, result)
}

// until waits for a condition on the state that mu guards. It fails if belay exits first.
func (c *Conn) until(what string, mu *sync.Mutex, holds func() bool) error {
	var held bool
	err := Until(what, func() bool {
		gone := c.process.exited()
		mu.Lock()
		defer mu.Unlock()
		held = holds()
		return held || gone
	})
	if err == nil && !held {
		return fmt.Errorf("belay exited before %s", what)
	}
	return err
}

// Wire returns belay's messages as they came, a line each, but for the chunks of text.
func (c *Conn) Wire() string { return c.wire.String() }

func (c *Conn) receive(line []byte) {
	if deaf := c.paused.Load(); deaf != nil {
		<-*deaf
	}
	// Last, so that whoever sees a line there finds that it has taken effect.
	if !bytes.Contains(line, []byte(`_chunk"`)) {
		defer func() { _, _ = c.wire.Write(line) }()
	}
	var batch []message
	if c.batches && line[0] == '[' && json.Unmarshal(line, &batch) == nil {
		for _, m := range batch {
			c.sawResult(m.Result)
		}
		return
	}
	var m message
	if err := json.Unmarshal(line, &m); err != nil {
		c.faults.addf("stdout carried %.200q: %w", line, err)
		return
	}
	if m.Method == "" {
		c.takeResponse(m, line)
		return
	}
	c.check(line, "")
	if answer := c.handle(m); answer != nil {
		_ = c.SendRaw(answer.line()) // belay may have been killed meanwhile
	}
}

func (c *Conn) takeResponse(m message, line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r := c.requests[string(m.ID)]; {
	case r == nil:
		c.check(line, "")
		c.strays = append(c.strays, m)
	case r.response != nil:
		c.faults.addf("%s was answered twice", r.method)
	default:
		c.check(line, r.method)
		c.sawResult(m.Result)
		r.response = &m
	}
}

// check validates a line. For a response, answers is the method of its request.
func (c *Conn) check(line []byte, answers string) {
	if err := c.schema.Check(line, answers); err != nil {
		c.faults.addf("invalid ACP message %.500s: %w", line, err)
	}
}

// A lineWriter hands on whole lines. A last one that kill -9 cut off is dropped.
type lineWriter struct {
	each    func(line []byte)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.each(slices.Clip(w.partial))
			w.partial = nil
		}
	}
	return len(p), nil
}
