// Package acpserver owns the Agent Client Protocol: one editor's connection,
// its sessions, and their events as updates.
package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// After the editor has gone, belay is gone within five seconds. Counted from then:
const (
	turnsEnd   = 3 * time.Second         // open turns end as cancelled
	serversEnd = 4300 * time.Millisecond // MCP servers that linger are killed
	outputEnd  = 4600 * time.Millisecond // what the editor has not read is dropped
)

// Serve speaks ACP to one editor until in ends, out fails or ctx ends. It then
// detaches the editor's sessions, whose tasks run on. At the end of in it first
// answers what it has read.
//
// A Read that is pending on in is not waited for; close in to release it.
func Serve(ctx context.Context, a *agent.Agent, in io.Reader, out io.Writer) error {
	c := newConn(ctx, a, out)
	defer c.stop()
	// Even replies fill their backlog in the end, and then this loop waits for the editor.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(serversEnd):
			c.out.Refuse()
		case <-c.life.Done():
		}
	})()
	lines := jsonrpc.Read(c.life, in)
	for {
		select {
		case line, ok := <-lines:
			if !ok {
				return c.shutDown(ctx, turnsEnd)
			}
			c.receive(line, c.respond)
		case <-ctx.Done():
			return c.shutDown(ctx, 0)
		case <-c.out.Done():
			return c.shutDown(ctx, 0)
		}
	}
}

// A conn is the connection to one editor.
//
// Requests from the editor go through belay's own reader, dispatcher and writer,
// because the SDK's Connection closes on a long line, lets messages overtake
// each other and drops those that come just before the end. Requests to the
// editor go through the SDK, which is fed only their answers.
type conn struct {
	agent   *agent.Agent
	out     *jsonrpc.Writer
	editor  *acp.Connection
	answers *io.PipeWriter
	// life outlasts every request, as sessions do.
	life context.Context
	stop context.CancelFunc
	// dispatching counts the requests that have not taken effect yet, and
	// replying those that have not been answered.
	dispatching, replying sync.WaitGroup

	// These are set by initialize, on the goroutine that reads.
	methods map[string]handler // nil before
	can     abilities

	mu       sync.Mutex
	lanes    map[string]chan struct{}      // by session ID: closed when its last request has taken effect
	requests map[string]context.CancelFunc // by ID, until they are answered
	sessions map[string]*agent.Session
	closed   map[string]*agent.Session // these may still be up for their tasks
	known    map[string]bool           // the sessions that were ever open here
}

func newConn(ctx context.Context, a *agent.Agent, out io.Writer) *conn {
	c := &conn{
		agent: a, out: jsonrpc.NewWriter(out),
		lanes: map[string]chan struct{}{}, sessions: map[string]*agent.Session{},
		closed: map[string]*agent.Session{}, known: map[string]bool{}, requests: map[string]context.CancelFunc{},
	}
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	var answers *io.PipeReader
	answers, c.answers = io.Pipe()
	c.editor = acp.NewConnection(nil, c.out, answers)
	c.editor.SetLogger(slog.New(slog.DiscardHandler))
	return c
}

// maxAnswer stays under the line length at which the SDK closes its connection.
const maxAnswer = 9 << 20

func (c *conn) passAnswer(m jsonrpc.Message) {
	if m.ID == nil || string(m.ID) == "null" {
		return // an editor's complaint about a line, which no request waits for
	}
	line, err := json.Marshal(m)
	if err != nil || len(line) > maxAnswer {
		line, _ = json.Marshal(jsonrpc.Response(m.ID, nil, errors.New("the editor's answer is longer than 9 MiB")))
	}
	_, _ = c.answers.Write(append(line, '\n')) // it fails only during shutdown
}

func (c *conn) shutDown(ctx context.Context, grace time.Duration) error {
	began := time.Now()
	by := func(d time.Duration) (context.Context, context.CancelFunc) {
		return context.WithDeadline(context.WithoutCancel(ctx), began.Add(d))
	}
	// An editor that has stopped reading must not keep sessions from closing.
	defer time.AfterFunc(serversEnd, func() { c.out.Refuse(); c.stop() }).Stop()
	c.dispatching.Wait()

	c.mu.Lock()
	sessions := slices.AppendSeq(slices.Collect(maps.Values(c.sessions)), maps.Values(c.closed))
	c.mu.Unlock()
	stopping, cancel := by(serversEnd)
	defer cancel()
	errs := make([]error, len(sessions))
	var detaching sync.WaitGroup
	for i, s := range sessions {
		// A signal during the grace cuts it short.
		defer context.AfterFunc(ctx, func() { _ = s.Detach(stopping, 0) })()
		detaching.Go(func() { errs[i] = s.Detach(stopping, grace-time.Since(began)) })
	}
	detaching.Wait()
	c.replying.Wait()

	flushing, cancel := by(outputEnd)
	defer cancel()
	c.out.Close(flushing)
	_ = c.answers.Close()
	<-c.editor.Done()
	return errors.Join(errs...)
}
