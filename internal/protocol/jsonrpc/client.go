package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
)

// CancelMethod is ACP's notification that withdraws a request.
const CancelMethod = "$/cancel_request"

// CancelParams are its params.
type CancelParams struct {
	ID json.RawMessage `json:"requestId"`
}

// ErrDisconnected is the outcome of a request whose server has gone.
var ErrDisconnected = errors.New("the connection has ended")

// A ClientHandler takes what a server sends by itself. Either field may be nil.
type ClientHandler struct {
	// Notified is called in order, on the goroutine that reads.
	Notified func(method string, params json.RawMessage)
	// Asked is called on a goroutine of its own. Its ctx ends if the server withdraws
	// the request or goes, and no answer is sent then.
	Asked func(ctx context.Context, method string, params json.RawMessage) (result any, err error)
}

// A Client is the side of a connection that opened it. It is safe for concurrent use.
type Client struct {
	out     *Writer
	handler ClientHandler
	asked   Requests
	done    chan struct{}

	mu      sync.Mutex
	lastID  int
	pending map[string]func(json.RawMessage, error) // nil once the server has gone
}

// NewClient returns a client that reads until conn ends.
func NewClient(conn io.ReadWriter, handler ClientHandler) *Client {
	c := &Client{out: NewWriter(conn), handler: handler, done: make(chan struct{}), pending: map[string]func(json.RawMessage, error){}}
	go c.read(conn)
	return c
}

func (c *Client) read(in io.Reader) {
	defer close(c.done)
	life, end := context.WithCancel(context.Background())
	for line := range Read(life, in) {
		if line.Fault == nil {
			c.receive(life, line.Message)
		}
	}
	end()
	c.out.Refuse()
	c.mu.Lock()
	unanswered := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, answered := range unanswered {
		answered(nil, ErrDisconnected)
	}
}

func (c *Client) receive(life context.Context, m Message) {
	switch {
	case m.IsResponse():
		c.passAnswer(m)
	case m.Method == CancelMethod:
		p, _ := DecodeParams[CancelParams](m.Params) // then there is no such request
		c.asked.Cancel(p.ID, nil)
	case m.IsNotification() && c.handler.Notified != nil:
		c.handler.Notified(m.Method, m.Params)
	case m.IsRequest() && c.handler.Asked != nil:
		ctx, done := c.asked.Track(life, m.ID)
		go func() {
			defer done()
			if result, err := c.handler.Asked(ctx, m.Method, m.Params); ctx.Err() == nil {
				c.out.Reply(Response(m.ID, result, err))
			}
		}()
	case m.IsRequest():
		c.out.Reply(Response(m.ID, nil, Errorf(MethodNotFound, "this client has no method %q", m.Method)))
	}
}

func (c *Client) passAnswer(m Message) {
	c.mu.Lock()
	answered := c.pending[string(m.ID)]
	delete(c.pending, string(m.ID))
	c.mu.Unlock()
	switch {
	case answered == nil:
	case m.Error != nil:
		answered(nil, m.Error)
	default:
		answered(m.Result, nil)
	}
}

// Send makes a request. answered is called once, in order with the notifications.
// withdraw asks the server to cancel the request.
func (c *Client) Send(method string, params any, answered func(result json.RawMessage, err error)) (withdraw func()) {
	c.mu.Lock()
	c.lastID++
	id, connected := json.RawMessage(strconv.Itoa(c.lastID)), c.pending != nil
	if connected {
		c.pending[string(id)] = answered
	}
	c.mu.Unlock()
	if !connected {
		answered(nil, ErrDisconnected)
	}
	c.out.Send(struct {
		Notification[any]
		ID json.RawMessage `json:"id"`
	}{Notify(method, params), id})
	return func() { c.Notify(CancelMethod, CancelParams{id}) }
}

// Call makes a request and waits for its result. If ctx ends first, the request is
// left to the server.
func Call[R any](ctx context.Context, c *Client, method string, params any) (R, error) {
	var result R
	outcome := make(chan error, 1)
	c.Send(method, params, func(raw json.RawMessage, err error) {
		if err == nil {
			err = json.Unmarshal(raw, &result)
		}
		outcome <- err
	})
	select {
	case err := <-outcome:
		return result, err
	case <-ctx.Done():
		return *new(R), ctx.Err()
	}
}

// Notify sends a notification.
func (c *Client) Notify(method string, params any) { c.out.Send(Notify(method, params)) }

// Flush takes no more messages, and waits until those so far are written or ctx ends.
func (c *Client) Flush(ctx context.Context) { c.out.Close(ctx) }

// Done is closed once the server has gone, and each request has its outcome.
func (c *Client) Done() <-chan struct{} { return c.done }
