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

// An Editor drives one `belay acp` and records all that it gets.
//
// This file is the JSON-RPC connection. What depends on the version of ACP is
// in editor_acp.go, editor_v2.go and screen.go, so that scenarios do not.
type Editor struct {
	*Process
	v2     bool
	schema *Schema
	wire   tape // all that belay has sent but chunks
	faults *faults

	writing sync.Mutex
	stdin   io.WriteCloser
	// deaf, while it is set, is closed when the editor reads again.
	deaf atomic.Pointer[chan struct{}]

	mu         sync.Mutex
	requests   map[string]*Request // by id
	strays     []message           // responses to lines that were sent raw
	screens    map[string]*screen  // by session
	choice     Choice
	questions  int                  // permission requests so far
	open       []message            // those of them that wait for an answer
	forms      bool                 // elicitation was offered
	filling    json.RawMessage      // the answer to elicitations; nil leaves them open
	unfilled   []json.RawMessage    // the ids of those
	buffers    map[string]string    // by path; nil unless files were offered
	onSave     string               // what the editor adds to a file that it writes
	fileErrors map[string]*RPCError // by method
}

// A Request is one that the editor has sent.
type Request struct {
	editor   *Editor
	method   string
	response *message // guarded by editor.mu
}

// Launch starts `belay acp` in dir, in a process group of its own. Call [Editor.Initialize] next.
func (w *World) Launch(dir string, flags ...string) (*Editor, error) {
	load := loadSchema
	if w.V2 {
		load = loadV2Schema
	}
	schema, err := load()
	if err != nil {
		return nil, err
	}
	e := &Editor{
		v2: w.V2, schema: schema, faults: &w.faults, choice: AllowOnce,
		requests: map[string]*Request{}, screens: map[string]*screen{},
	}
	cmd := w.command(dir, append([]string{"acp"}, flags...)...)
	leadGroup(cmd)
	cmd.Stdout = &lineWriter{each: e.receive}
	if e.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	w.editors = append(w.editors, e)
	e.Process, err = w.start(cmd)
	return e, err
}

// StopReading leaves belay's output in its pipe until [Editor.ReadOn]. The editor can still send.
func (e *Editor) StopReading() { e.deaf.CompareAndSwap(nil, new(make(chan struct{}))) }

// ReadOn ends that.
func (e *Editor) ReadOn() {
	if deaf := e.deaf.Swap(nil); deaf != nil {
		close(*deaf)
	}
}

// HangUp closes belay's stdin.
func (e *Editor) HangUp() error { return e.stdin.Close() }

// SendRaw writes bytes to belay as they are.
func (e *Editor) SendRaw(data []byte) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	_, err := e.stdin.Write(data)
	return err
}

// NextStray waits for the next response to a raw line, and returns its error.
func (e *Editor) NextStray() error {
	var m message
	err := e.until("a response to a raw line", func() bool {
		if len(e.strays) == 0 {
			return false
		}
		m, e.strays = e.strays[0], e.strays[1:]
		return true
	})
	if err == nil && m.Error != nil {
		return m.Error
	}
	return err
}

// Send sends a request. If belay has gone, [Request.Wait] says so.
func (e *Editor) Send(method string, params any) *Request {
	r := &Request{editor: e, method: method}
	e.mu.Lock()
	id := encode(len(e.requests) + 1)
	e.requests[string(id)] = r
	e.mu.Unlock()
	_ = e.SendRaw(message{ID: id, Method: method, Params: encode(params)}.line())
	return r
}

// Wait waits for the response and decodes it into result, unless that is nil.
// A refusal is an [*RPCError].
func (r *Request) Wait(result any) error {
	if err := r.editor.until("the response to "+r.method, func() bool { return r.response != nil }); err != nil {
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

// until waits for a condition on the editor's state, while belay lives.
func (e *Editor) until(what string, holds func() bool) error {
	var held bool
	err := Until(what, func() bool {
		gone := e.exited()
		e.mu.Lock()
		defer e.mu.Unlock()
		held = holds()
		return held || gone
	})
	if err == nil && !held {
		return fmt.Errorf("belay exited before %s", what)
	}
	return err
}

// Wire returns belay's messages as they came, a line each, but for the chunks of text.
func (e *Editor) Wire() string { return e.wire.String() }

func (e *Editor) receive(line []byte) {
	if deaf := e.deaf.Load(); deaf != nil {
		<-*deaf
	}
	// Last, so that whoever sees a line there finds that it has taken effect.
	if !bytes.Contains(line, []byte(`_chunk"`)) {
		defer func() { _, _ = e.wire.Write(line) }()
	}
	var batch []message
	if e.v2 && line[0] == '[' && json.Unmarshal(line, &batch) == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, m := range batch {
			e.noteSession(m.Result)
		}
		return
	}
	var m message
	if err := json.Unmarshal(line, &m); err != nil {
		e.faults.addf("stdout carried %.200q: %w", line, err)
		return
	}
	if answer := e.record(m, line); answer != nil {
		_ = e.SendRaw(answer.line()) // belay may have been killed meanwhile
	}
}

func (e *Editor) record(m message, line []byte) (answer *message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var answers string
	switch r := e.requests[string(m.ID)]; {
	case m.Method != "":
		answer = e.handle(m)
	case r == nil:
		e.strays = append(e.strays, m)
	case r.response != nil:
		e.faults.addf("%s was answered twice", r.method)
		return nil
	default:
		r.response, answers = &m, r.method
		e.noteSession(m.Result)
	}
	if err := e.schema.Check(line, answers); err != nil {
		e.faults.addf("invalid ACP message %.500s: %w", line, err)
	}
	return answer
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
