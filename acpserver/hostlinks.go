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

// hostLinks are the connections to other hosts that hold this editor's sessions, one for each
// session. This process forwards the messages between the editor and those hosts.
type hostLinks struct {
	editor   *editor
	registry *engine.Registry

	mu   sync.Mutex
	byID map[string]*hostLink
}

type hostLink struct {
	conn   *net.UnixConn
	client *jsonrpc.Client
	// resumeParams open the session again if its host dies.
	resumeParams json.RawMessage
}

func (link *hostLink) isUp() bool {
	select {
	case <-link.client.Done():
		return false
	default:
		return true
	}
}

func (links *hostLinks) get(id string) *hostLink {
	links.mu.Lock()
	defer links.mu.Unlock()
	return links.byID[id]
}

func (links *hostLinks) all() map[string]*hostLink {
	links.mu.Lock()
	defer links.mu.Unlock()
	return maps.Clone(links.byID)
}

// resumeParams returns the params that resume a session whose host has died, or nil.
func (links *hostLinks) resumeParams(id string) json.RawMessage {
	if link := links.get(id); link != nil && !link.isUp() {
		return link.resumeParams
	}
	return nil
}

// forward sends a message to the host of its session, and reports whether there is one. reply gets
// the answer to a request.
func (links *hostLinks) forward(ctx context.Context, id string, m jsonrpc.Message, reply func(handlerResult, error)) bool {
	opens := m.Method == acp.AgentMethodSessionLoad || m.Method == acp.AgentMethodSessionResume
	ends := m.Method == acp.AgentMethodSessionClose || m.Method == acp.AgentMethodSessionDelete
	link := links.get(id)
	if link != nil && !link.isUp() && (opens || ends) {
		links.disconnect(id, link)
		link = nil
	}
	isNew := link == nil && (opens || slices.Contains(methodsWithoutOpening, m.Method))
	if isNew {
		link = links.connect(ctx, id, m.Params)
	}
	if link == nil || !link.isUp() || m.Method == extension.Fork {
		return false
	}
	if m.IsNotification() {
		link.client.Notify(m.Method, m.Params)
		return true
	}
	answered := make(chan struct{})
	withdraw := link.client.Send(m.Method, m.Params, func(result json.RawMessage, err error) {
		if errors.Is(err, jsonrpc.ErrDisconnected) {
			err = errHostEnded
		}
		if ends || isNew && (!opens || err != nil) {
			links.disconnect(id, link)
		}
		close(answered)
		reply(handlerResult{result: result}, err)
	})
	context.AfterFunc(ctx, func() {
		select {
		case <-answered:
		default:
			if !links.editor.out.Refuses() { // an editor that disconnects cancels nothing
				withdraw()
			}
		}
	})
	if opens || ends || isNew { // the answer decides where the session's next message goes
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
	return true
}

// methodsWithoutOpening are about a session that the editor need not have opened.
var methodsWithoutOpening = []string{acp.AgentMethodSessionDelete, extension.SetTitle, extension.Stop, extension.Requests, extension.Answer}

var errHostEnded = errors.New("the belay process that held this session has ended; write again to go on")

// initializeWait is how long a host gets to answer initialize.
const initializeWait = 5 * time.Second

// connect returns nil unless another host holds the session and answers. One that is
// just exiting does not, and leaves the session to this process.
func (links *hostLinks) connect(ctx context.Context, id string, params json.RawMessage) *hostLink {
	conn, _, err := links.registry.DialHolder(ctx, id)
	if conn == nil {
		if err != nil { // the handler reports a store that fails, or a session that is held
			slog.Debug("a session's host does not answer", "session", id, "error", err)
		}
		return nil
	}
	opening, _ := jsonrpc.DecodeParams[openParams](params) // the host reports bad params
	link := &hostLink{conn: conn, resumeParams: opening.resumeParams(id)}
	link.client = jsonrpc.NewClient(conn, jsonrpc.ClientHandler{Notified: links.notifyEditor, Asked: links.askEditor})
	greeting, cancel := context.WithTimeout(ctx, initializeWait)
	defer cancel()
	if _, err := jsonrpc.Call[json.RawMessage](greeting, link.client, acp.AgentMethodInitialize, links.editor.initializeParams); err != nil {
		slog.Debug("a session's host does not answer", "session", id, "error", err)
		_ = conn.Close()
		return nil
	}
	links.mu.Lock()
	defer links.mu.Unlock()
	links.byID[id] = link
	go links.reportHostEnd(id, link)
	return link
}

func (links *hostLinks) reportHostEnd(id string, link *hostLink) {
	<-link.client.Done()
	_ = link.conn.Close()
	if links.get(id) == link {
		links.editor.warn(id, "The belay process that held this session has ended. Write again to go on.")
		ended := sessionState{name: idle, stop: session.StopError, err: links.editor.wireError(target{id}, errHostEnded)}
		for _, u := range links.editor.encode.state(ended) {
			links.editor.update(id, u)
		}
	}
}

func (links *hostLinks) notifyEditor(method string, params json.RawMessage) {
	links.editor.out.Send(jsonrpc.Notify(method, params))
}

func (links *hostLinks) askEditor(ctx context.Context, method string, params json.RawMessage) (any, error) {
	result, err := jsonrpc.CallOrWithdraw[json.RawMessage](ctx, links.editor.requests, method, params)
	if err != nil && links.editor.out.Refuses() {
		<-ctx.Done() // a disconnect is not an answer: the host asks its next client
	}
	return result, err
}

func (links *hostLinks) disconnect(id string, link *hostLink) {
	links.mu.Lock()
	defer links.mu.Unlock()
	if links.byID[id] == link {
		delete(links.byID, id)
	}
	_ = link.conn.Close()
}

// broadcast makes a request of each host, and drops the answers.
func (links *hostLinks) broadcast(m jsonrpc.Message) {
	for _, link := range links.all() {
		link.client.Send(m.Method, m.Params, func(json.RawMessage, error) {})
	}
}

// leave disconnects from the hosts, once they have answered the open requests or ctx has ended.
// Their work goes on.
func (links *hostLinks) leave(ctx context.Context) {
	links.mu.Lock()
	left := links.byID
	links.byID = map[string]*hostLink{}
	links.mu.Unlock()
	for _, link := range left {
		link.client.Flush(ctx)
		_ = link.conn.CloseWrite()
	}
	for _, link := range left {
		select {
		case <-link.client.Done():
		case <-ctx.Done():
		}
		_ = link.conn.Close()
	}
}
