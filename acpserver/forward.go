package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// forwards are an editor's sessions that are open in other hosts. Each has a
// connection of its own, on which this process is the editor's go-between.
type forwards struct {
	editor   *editor
	registry *engine.Registry

	mu   sync.Mutex
	byID map[string]*forward
}

type forward struct {
	conn   *net.UnixConn
	client *jsonrpc.Client
	// resumption takes the session up again if its host dies.
	resumption json.RawMessage
}

func (f *forward) isUp() bool {
	select {
	case <-f.client.Done():
		return false
	default:
		return true
	}
}

func (fs *forwards) get(id string) *forward {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.byID[id]
}

func (fs *forwards) all() []*forward {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return slices.Collect(maps.Values(fs.byID))
}

// lost returns the params that resume a session whose host has died, or nil.
func (fs *forwards) lost(id string) json.RawMessage {
	if f := fs.get(id); f != nil && !f.isUp() {
		return f.resumption
	}
	return nil
}

// pass hands a message to the host of its session, and reports whether there is one.
// reply gets the answer to a request.
func (fs *forwards) pass(ctx context.Context, id string, m jsonrpc.Message, reply func(outcome, error)) bool {
	opens := m.Method == acp.AgentMethodSessionLoad || m.Method == acp.AgentMethodSessionResume
	ends := m.Method == acp.AgentMethodSessionClose || m.Method == acp.AgentMethodSessionDelete
	f := fs.get(id)
	if f != nil && !f.isUp() && (opens || ends) {
		fs.hangUp(id, f)
		f = nil
	}
	isNew := f == nil && (opens || m.Method == acp.AgentMethodSessionDelete || m.Method == extension.Stop)
	if isNew {
		f = fs.connect(ctx, id, m.Params)
	}
	if f == nil || !f.isUp() || m.Method == forkMethod {
		return false
	}
	if m.IsNotification() {
		f.client.Notify(m.Method, m.Params)
		return true
	}
	answered := make(chan struct{})
	withdraw := f.client.Send(m.Method, m.Params, func(result json.RawMessage, err error) {
		if errors.Is(err, jsonrpc.ErrDisconnected) {
			err = errHostEnded
		}
		if ends || isNew && (!opens || err != nil) {
			fs.hangUp(id, f)
		}
		close(answered)
		reply(outcome{result: result}, err)
	})
	context.AfterFunc(ctx, func() {
		select {
		case <-answered:
		default:
			if !fs.editor.out.Refuses() { // an editor that goes cancels nothing
				withdraw()
			}
		}
	})
	if opens || ends { // which decide where the next message goes
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
	return true
}

var errHostEnded = errors.New("the belay process that held this session has ended; write again to go on")

// greetingWait is how long a host gets to answer initialize.
const greetingWait = 5 * time.Second

// connect returns nil unless another host holds the session and answers. One that is
// just exiting does not, and leaves the session to this process.
func (fs *forwards) connect(ctx context.Context, id string, params json.RawMessage) *forward {
	holder, _ := fs.registry.Holder(ctx, id) // the handler reports a store that fails
	if holder == nil || holder.Socket == "" || holder.Socket == fs.registry.Socket() {
		return nil
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: holder.Socket})
	if err != nil {
		slog.Debug("a session's host does not answer", "session", id, "error", err)
		return nil
	}
	opening, _ := jsonrpc.DecodeParams[openParams](params) // the host reports bad params
	f := &forward{conn: conn, resumption: opening.resumption(id, time.Time{})}
	f.client = jsonrpc.NewClient(conn, jsonrpc.ClientHandler{Notified: fs.notifyEditor, Asked: fs.askEditor})
	greeting, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	if _, err := jsonrpc.Call[json.RawMessage](greeting, f.client, acp.AgentMethodInitialize, fs.editor.greeting); err != nil {
		slog.Debug("a session's host does not answer", "session", id, "error", err)
		_ = conn.Close()
		return nil
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.byID[id] = f
	go fs.tellOfEnd(id, f)
	return f
}

func (fs *forwards) tellOfEnd(id string, f *forward) {
	<-f.client.Done()
	_ = f.conn.Close()
	if fs.get(id) == f {
		fs.editor.tell(id, "The belay process that held this session has ended. Write again to go on.")
		ended := sessionState{name: idle, stop: session.StopError, err: fs.editor.wireError(target{id}, errHostEnded)}
		for _, u := range fs.editor.encode.state(ended) {
			fs.editor.update(id, u)
		}
	}
}

func (fs *forwards) notifyEditor(method string, params json.RawMessage) {
	fs.editor.out.Send(jsonrpc.Notify(method, params))
}

func (fs *forwards) askEditor(ctx context.Context, method string, params json.RawMessage) (any, error) {
	result, err := jsonrpc.CallOrWithdraw[json.RawMessage](ctx, fs.editor.requests, method, params)
	if err != nil && fs.editor.out.Refuses() {
		<-ctx.Done() // that the editor has gone is no answer
	}
	return result, err
}

func (fs *forwards) hangUp(id string, f *forward) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byID[id] == f {
		delete(fs.byID, id)
	}
	_ = f.conn.Close()
}

// tellAll makes a request of each host, and drops the answers.
func (fs *forwards) tellAll(m jsonrpc.Message) {
	for _, f := range fs.all() {
		f.client.Send(m.Method, m.Params, func(json.RawMessage, error) {})
	}
}

// leave lets the hosts answer what they have got, for as long as ctx lasts. Their work goes on.
func (fs *forwards) leave(ctx context.Context) {
	fs.mu.Lock()
	left := fs.byID
	fs.byID = map[string]*forward{}
	fs.mu.Unlock()
	for _, f := range left {
		f.client.Flush(ctx)
		_ = f.conn.CloseWrite()
	}
	for _, f := range left {
		select {
		case <-f.client.Done():
		case <-ctx.Done():
		}
		_ = f.conn.Close()
	}
}
