package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/lifetime"
)

// ModelKey is the key that the scripted model demands.
const ModelKey = "key-of-the-scripted-model"

// A Model answers in OpenAI's chat dialect with the replies that a test has
// queued. It refuses a history that a provider would refuse, and one that would
// miss a provider's prompt cache.
type Model struct {
	unpaused lifetime.Signal
	http     *httptest.Server
	faults   *faults

	mu        sync.Mutex
	script    []Reply
	requests  []chatRequest
	heads     []chatRequest // the newest request of each conversation
	newPrefix bool
	anyPrefix bool
	window    int
	// placeholders counts the cleared results of the last request. One with more need not extend it.
	placeholders int
	hangAside    bool   // the next such request gets no end
	aside        string // the newest request that is no step
	improvise    func(heard string) Reply
}

// A Reply is the model's answer to one request. Thought and Text stream word by word.
type Reply struct {
	// Intro is text that comes before the thought.
	Intro   string
	Thought string
	Text    string
	Calls   []Call
	// Finish overrides the finish reason, as with "length".
	Finish string
	// Hang keeps the stream open and unfinished until belay drops it.
	Hang bool
	// Pause holds the stream's end back until [Model.Unpause].
	Pause bool
	// Status makes the reply an HTTP error, whose message is Text.
	Status int
	// RetryAfter is that error's header.
	RetryAfter string
	// Drop ends the stream before the answer does.
	Drop bool
}

// A Call is the model's request to run a tool.
type Call struct{ Name, Arguments string }

func newModel(f *faults) *Model {
	m := &Model{unpaused: lifetime.NewSignal(), faults: f}
	m.http = httptest.NewServer(http.HandlerFunc(m.serve))
	return m
}

// URL returns the provider's base address.
func (m *Model) URL() string { return m.http.URL + "/v1" }

// Queue adds replies to the script. One that is never asked for is a fault.
func (m *Model) Queue(replies ...Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, replies...)
}

// Queued returns how many replies have not been asked for.
func (m *Model) Queued() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.script)
}

// Improvise has f answer when the script is empty, for a test that cannot know
// how many requests there will be. f gets the request as [Model.Heard] shows it.
func (m *Model) Improvise(f func(heard string) Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.improvise = f
}

// ExpectNewPrefix excuses the next request from extending an earlier one.
func (m *Model) ExpectNewPrefix() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.newPrefix = true
}

// ExpectAnyPrefix excuses every request from now on.
func (m *Model) ExpectAnyPrefix() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.anyPrefix = true
}

// SetWindow has the model refuse a request of more tokens, at four bytes each.
func (m *Model) SetWindow(tokens int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window = tokens
}

// Unpause lets the paused reply end.
func (m *Model) Unpause() { m.unpaused.Notify() }

// HangAside leaves the next request that belay makes for itself unfinished.
func (m *Model) HangAside() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hangAside = true
}

// Aside returns the newest request that belay made for itself, such as for a
// summary, in the form of [Model.Heard]. The answer is always "A summary".
func (m *Model) Aside() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.aside
}

// Heard returns the newest request, one item a line:
//
//	model: coder
//	tools: read jobs__build
//	system: …
//	context date: Today is Monday, 2027-01-04.
//	user: build it
//	assistant: On it. <call jobs__build {}>
//	tool: built
func (m *Model) Heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.requests) == 0 {
		return ""
	}
	return m.requests[len(m.requests)-1].String()
}

func (m *Model) close() {
	m.http.CloseClientConnections()
	m.http.Close()
	if n := len(m.script); n > 0 {
		m.faults.addf("the model was never asked for its last %d replies", n)
	}
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/responses") { // it speaks only Chat Completions
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // belay gave up on the request
	}
	reply, serial, err := m.next(body)
	if r.Header.Get("Authorization") != "Bearer "+ModelKey {
		err = errors.New("it lacks the key")
	}
	if err != nil {
		m.faults.addf("the model refused a request: %w", err)
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	}
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", reply.RetryAfter)
		w.WriteHeader(reply.Status)
		_, _ = w.Write(encode(object{"error": object{"message": reply.Text}}))
		return
	}
	reply.stream(w, serial, func() {
		select {
		case <-m.unpaused:
		case <-r.Context().Done():
		}
	})
	if reply.Hang {
		<-r.Context().Done()
	}
}

// next checks a request and takes its reply off the script.
func (m *Model) next(body []byte) (reply Reply, serial int, err error) {
	var req chatRequest
	if err := json.Unmarshal(body, &req); err != nil {
		return Reply{}, 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.window > 0 && len(body)/4 > m.window {
		return Reply{Status: http.StatusBadRequest, Text: "Your input exceeds the context window of this model."}, 0, nil
	}
	if isSummary := bytes.Contains(body, []byte("Write a summary of the conversation")); isSummary || len(req.Tools) == 0 {
		m.aside = req.String()
		m.newPrefix = m.newPrefix || isSummary
		reply, m.hangAside = Reply{Text: "A summary", Hang: m.hangAside}, false
		return reply, 0, nil
	}
	m.requests = append(m.requests, req)
	if err := errors.Join(req.checkCalls(), m.advance(req)); err != nil {
		return Reply{}, 0, fmt.Errorf("%w\n%.4000s", err, req)
	}
	if len(m.script) == 0 && m.improvise != nil {
		return m.improvise(req.String()), len(m.requests), nil
	}
	if len(m.script) == 0 {
		return Reply{}, 0, fmt.Errorf("no reply is queued for\n%.4000s", req)
	}
	reply, m.script = m.script[0], m.script[1:]
	return reply, len(m.requests), nil
}

// advance makes req the head of the conversation that it extends or opens.
func (m *Model) advance(req chatRequest) error {
	placeholders := strings.Count(req.String(), "[Cleared to save space")
	excused := m.newPrefix || m.anyPrefix || placeholders > m.placeholders
	m.newPrefix, m.placeholders = false, placeholders
	switch i := slices.IndexFunc(m.heads, req.extends); {
	case i >= 0 && len(m.script) > 0 && m.script[0].Status == http.StatusBadRequest: // a refused request is not cached
	case i >= 0:
		m.heads[i] = req
	case excused || req.opens():
		m.heads = append(m.heads, req)
	default:
		return errors.New("it does not extend the request before it, byte for byte")
	}
	return nil
}

func (r Reply) stream(w http.ResponseWriter, serial int, pause func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choice object) {
		choice["index"] = 0
		chunk := object{"id": "reply", "object": "chat.completion.chunk", "choices": []object{choice}}
		if choice["finish_reason"] != nil || r.Hang {
			chunk["usage"] = object{"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
		}
		sendEvent(w, encode(chunk))
	}
	send(object{"delta": object{"role": "assistant"}})
	for _, part := range [][2]string{{"content", r.Intro}, {"reasoning_content", r.Thought}, {"content", r.Text}} {
		for word := range strings.SplitAfterSeq(part[1], " ") {
			if word != "" {
				send(object{"delta": object{part[0]: word}})
			}
		}
	}
	finish := "stop"
	for i, call := range r.Calls {
		finish = "tool_calls"
		for _, piece := range []object{
			{"index": i, "id": fmt.Sprintf("call_%d_%d", serial, i), "type": "function", "function": object{"name": call.Name}},
			{"index": i, "function": object{"arguments": call.Arguments}},
		} {
			send(object{"delta": object{"tool_calls": []object{piece}}})
		}
	}
	if r.Finish != "" {
		finish = r.Finish
	}
	if r.Pause {
		pause()
	}
	if !r.Hang && !r.Drop {
		send(object{"delta": object{}, "finish_reason": finish})
		sendEvent(w, []byte("[DONE]"))
	}
}

// sendEvent writes a server-sent event. A client that has gone is no fault.
func sendEvent(w http.ResponseWriter, data []byte) {
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}
