package mcp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A peer is a scripted legacy server, in this process or on HTTP. It
// has the tool "work", unless its script says otherwise.
type peer struct {
	// script holds members of a response by method, such as `"result":{}`.
	script map[string]string
	// on, if set, is asked first. It returns such members, nothing, silence or death.
	on func(m received) string
	// down makes it fail at its start.
	down atomic.Bool

	mu      sync.Mutex
	log     []string
	session string
}

const (
	silence = "silence"
	death   = "death"
	worked  = `"result":{"content":[{"type":"text","text":"worked"}]}`
)

type received struct {
	ID, Params, Result json.RawMessage
	Method             string
	// send carries the members of a message to the client.
	send func(members string)
}

func (p *peer) note(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, line)
}

// wants checks how many of the messages so far have this text.
func (p *peer) wants(t *testing.T, n int, text string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if log := strings.Join(p.log, "\n"); strings.Count(log, text) != n {
		t.Fatalf("want %d of %q in:\n%s", n, text, log)
	}
}

// handle reports whether the peer lives on.
func (p *peer) handle(data []byte, write func(message string)) bool {
	m := received{send: func(members string) { write(`{"jsonrpc":"2.0",` + members + "}") }}
	_ = json.Unmarshal(data, &m)
	p.note(fmt.Sprintf("%s %s%s", m.Method, m.Params, m.Result))
	var reply string
	if p.on != nil {
		reply = p.on(m)
	}
	reply = cmp.Or(reply, p.script[m.Method], map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"p","version":"1"},"capabilities":{"tools":{}}}`,
		"tools/list": `"result":{"tools":[{"name":"work"}]}`, "tools/call": worked, "ping": `"result":{}`,
	}[m.Method], `"error":{"code":-32601,"message":"no such method"}`)
	if m.ID != nil && m.Method != "" && reply != silence && reply != death {
		m.send(fmt.Sprintf(`"id":%s,%s`, m.ID, reply))
	}
	return reply != death
}

func (p *peer) Serve(_ context.Context, in io.Reader, out io.Writer) error {
	if p.note("started"); p.down.Load() {
		return errors.New("it is down")
	}
	for lines := bufio.NewScanner(in); lines.Scan(); {
		if !p.handle(lines.Bytes(), func(message string) { fmt.Fprintln(out, message) }) {
			return errors.New("it crashed")
		}
	}
	return nil
}

func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	if strings.Contains(string(body), `"initialize"`) {
		p.session = rand.Text()
		w.Header().Set("Mcp-Session-Id", p.session)
	}
	given, known := r.Header.Get("Mcp-Session-Id"), p.session
	p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case given != "" && given != known:
		w.WriteHeader(http.StatusNotFound)
	case !p.handle(body, func(message string) { fmt.Fprint(w, message) }):
		panic(http.ErrAbortHandler)
	}
}

// overSSE serves the transport that came before streamable HTTP, to one client at a time.
func (p *peer) overSSE(refusal int) http.Handler {
	events, mux := make(chan string, 16), http.NewServeMux()
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(refusal) })
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if w.WriteHeader(http.StatusAccepted); !p.handle(body, func(message string) { events <- "message\ndata: " + message }) {
			events <- death
		}
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for event := "endpoint\ndata: /messages"; event != death; {
			fmt.Fprintf(w, "event: %s\n\n", event)
			_ = http.NewResponseController(w).Flush()
			select {
			case event = <-events:
			case <-r.Context().Done():
				return
			}
		}
	})
	return mux
}

// A rig is a set with one server, "p".
type rig struct {
	*Set
	t   *testing.T
	ask func(session.Question) session.Answer
}

func newOptions(t *testing.T) Options {
	dir := t.TempDir()
	return Options{Dir: dir, Dirs: config.Dirs{Config: dir, State: dir}, Warn: func(text string) { t.Log(text) }, Timing: func() config.Tasks { return config.Defaults().Tasks }}
}

func connect(t *testing.T, opts Options, entry Entry) *rig {
	r := &rig{Set: NewSet(opts), t: t}
	t.Cleanup(func() { r.Close(context.Background()) })
	entry.Name = "p"
	r.Use([]Entry{entry})
	r.Probe(t.Context())
	return r
}

// call returns the text of a tool's result, or of its error.
func (r *rig) call(name, input string) string {
	for _, offered := range r.Tools() {
		if offered.Name != name {
			continue
		}
		action, err := offered.Prepare(r.t.Context(), json.RawMessage(input))
		var result tool.Result
		if err == nil {
			result, err = action.Run(r.t.Context(), toolCall{id: rand.Text(), rig: r})
		}
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(result.Content)
	}
	return fmt.Sprint("no such tool: ", r.Status())
}

func (r *rig) works(want string) {
	r.t.Helper()
	contains(r.t, r.call("p__work", "{}"), want)
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Fatalf("got %q, want %q in it", got, want)
		}
	}
}

type toolCall struct {
	typed.NoSession
	id  string
	rig *rig
}

func (l toolCall) ID() string            { return l.id }
func (toolCall) Report(session.Progress) {}
func (l toolCall) Ask(_ context.Context, q session.Question) (session.Answer, error) {
	return l.rig.ask(q), nil
}
