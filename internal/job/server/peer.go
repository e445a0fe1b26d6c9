package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// errWithdrawn is the cause of a request's end when its client has cancelled it. Any other end, such as a
// shutdown, leaves the job running.
var errWithdrawn = errors.New("the client cancelled the request")

// A sender passes a message to the client. It is safe for concurrent use.
type sender func(message any)

// A peer is one client: a stdio stream, a legacy HTTP session, or a single modern HTTP request.
type peer struct {
	backend   Backend
	principal string
	session   sessionID
	name      string // distinguishes its requests to the client from those of other servers
	feed      *feed
	open      jsonrpc.Requests // the client's open requests

	mu     sync.Mutex
	agreed protocol                        // zero before initialize
	asked  map[string]chan jsonrpc.Message // the server's open requests, by ID
	lastID int
}

func newPeer(b Backend, principal string) *peer {
	return &peer{
		backend: b, principal: principal, name: rand.Text()[:10], feed: newFeed(b, principal),
		asked: map[string]chan jsonrpc.Message{},
	}
}

// handshake returns what initialize has agreed.
func (p *peer) handshake() protocol {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.agreed
}

func withdrawn(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errWithdrawn) }

type cancellation struct {
	RequestID json.RawMessage `json:"requestId"`
}

// receive takes a response or a notification.
func (p *peer) receive(m jsonrpc.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reply, ok := p.asked[string(m.ID)]; ok && m.IsResponse() {
		delete(p.asked, string(m.ID))
		reply <- m
	}
	if m.Method == "notifications/cancelled" {
		if params, err := jsonrpc.DecodeParams[cancellation](m.Params); err == nil {
			p.open.Cancel(params.RequestID, errWithdrawn)
		}
	}
}

// elicit sends a task's question to the client, and cancels it if ctx ends first.
func (p *peer) elicit(ctx context.Context, send sender, taskID, key string, params elicitation) (json.RawMessage, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", elicit, err)
	}
	reply := make(chan jsonrpc.Message, 1)
	p.mu.Lock()
	p.lastID++
	id := askID{p.name, strconv.Itoa(p.lastID), taskID, key}.encode()
	p.asked[string(id)] = reply
	p.mu.Unlock()

	send(jsonrpc.Message{Version: "2.0", ID: id, Method: elicit, Params: encoded})
	select {
	case m := <-reply:
		if m.Error != nil {
			return nil, m.Error
		}
		return m.Result, nil
	case <-ctx.Done():
		p.mu.Lock()
		delete(p.asked, string(id))
		p.mu.Unlock()
		send(jsonrpc.Notify("notifications/cancelled", cancellation{id}))
		return nil, ctx.Err()
	}
}
