package jsonrpc

import (
	"cmp"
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

// ErrDisconnected is the outcome of a request whose peer has gone.
var ErrDisconnected = errors.New("the connection has ended")

// A ClientHandler takes the peer's notifications and requests. Any field may be zero.
type ClientHandler struct {
	// Notified is called in order, on the goroutine that reads.
	Notified func(method string, params json.RawMessage)
	// Asked is called on a goroutine of its own. Its ctx ends if the peer withdraws
	// the request or goes, and no answer is sent then.
	Asked func(ctx context.Context, method string, params json.RawMessage) (result any, err error)
	// MaxLine takes the place of the constant [MaxLine].
	MaxLine int
}

// A Client sends requests and matches the responses to them. It is safe for concurrent use.
type Client struct {
	out       *Writer
	handler   ClientHandler
	asked     Requests
	answering sync.WaitGroup
	done      chan struct{}

	mu      sync.Mutex
	lastID  int
	pending map[string]func(json.RawMessage, error) // nil once the peer has gone
}

// NewClient returns a client that reads until conn ends.
func NewClient(conn io.ReadWriter, handler ClientHandler) *Client {
	c := NewServerClient(NewWriter(conn))
	c.handler = handler
	go c.read(conn)
	return c
}

// NewServerClient returns the client for a server's requests to its peer. The server does
// the reading: it calls [Client.Resolve] with each response, and [Client.Disconnect] at the end.
func NewServerClient(out *Writer) *Client {
	return &Client{out: out, done: make(chan struct{}), pending: map[string]func(json.RawMessage, error){}}
}

func (c *Client) read(in io.Reader) {
	defer c.Disconnect()
	connected, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	for line := range readLines(connected, in, cmp.Or(c.handler.MaxLine, MaxLine)) {
		if line.Fault == nil {
			c.receive(connected, line.Message)
		}
	}
}

// Disconnect fails the open requests, and all later ones, with [ErrDisconnected]. It is called once.
func (c *Client) Disconnect() {
	c.out.Refuse()
	c.mu.Lock()
	unanswered := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, answered := range unanswered {
		answered(nil, ErrDisconnected)
	}
	c.answering.Wait()
	close(c.done)
}

func (c *Client) receive(connected context.Context, m Message) {
	switch {
	case m.IsResponse():
		c.Resolve(m)
	case m.Method == CancelMethod:
		p, _ := DecodeParams[CancelParams](m.Params) // then there is no such request
		c.asked.Cancel(p.ID, nil)
	case m.IsNotification() && c.handler.Notified != nil:
		c.handler.Notified(m.Method, m.Params)
	case m.IsRequest() && c.handler.Asked != nil:
		ctx, done := c.asked.Track(connected, m.ID)
		c.answering.Go(func() {
			defer done()
			if result, err := c.handler.Asked(ctx, m.Method, m.Params); ctx.Err() == nil {
				c.out.Reply(Response(m.ID, result, err))
			}
		})
	case m.IsRequest():
		c.out.Reply(Response(m.ID, nil, Errorf(MethodNotFound, "this client has no method %q", m.Method)))
	}
}

// Resolve hands a response to its request. It drops one that no request waits for.
func (c *Client) Resolve(response Message) {
	switch answered := c.take(response.ID); {
	case answered == nil:
	case response.Error != nil:
		answered(nil, response.Error)
	default:
		answered(response.Result, nil)
	}
}

// take removes an open request, and returns its callback or nil.
func (c *Client) take(id json.RawMessage) func(json.RawMessage, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.pending[string(id)]
	delete(c.pending, string(id))
	return answered
}

// Send makes a request. answered is called once, in order with the notifications.
// withdraw asks the peer to cancel the request.
func (c *Client) Send(method string, params any, answered func(result json.RawMessage, err error)) (withdraw func()) {
	id := c.send(method, params, answered)
	return func() { c.withdraw(id) }
}

func (c *Client) send(method string, params any, answered func(json.RawMessage, error)) (id json.RawMessage) {
	c.mu.Lock()
	c.lastID++
	id, connected := json.RawMessage(strconv.Itoa(c.lastID)), c.pending != nil
	if connected {
		c.pending[string(id)] = answered
	}
	c.mu.Unlock()
	err := c.out.send(struct {
		Notification[any]
		ID json.RawMessage `json:"id"`
	}{Notify(method, params), id}, false)
	if !connected || err != nil && c.take(id) != nil {
		answered(nil, cmp.Or(err, ErrDisconnected))
	}
	return id
}

// withdraw uses the backlog for replies, so that a peer which has stopped reading does
// not hold up a cancellation.
func (c *Client) withdraw(id json.RawMessage) { c.out.Reply(Notify(CancelMethod, CancelParams{id})) }

// Call makes a request and waits for its result. If ctx ends first, the peer is not
// told, and may still carry the request out.
func Call[R any](ctx context.Context, c *Client, method string, params any) (R, error) {
	return call[R](ctx, c, method, params, func(json.RawMessage) {})
}

// CallOrWithdraw is [Call], but withdraws the request if ctx ends first.
func CallOrWithdraw[R any](ctx context.Context, c *Client, method string, params any) (R, error) {
	return call[R](ctx, c, method, params, c.withdraw)
}

func call[R any](ctx context.Context, c *Client, method string, params any, abandon func(id json.RawMessage)) (result R, err error) {
	var raw json.RawMessage
	outcome := make(chan error, 1)
	id := c.send(method, params, func(answer json.RawMessage, err error) {
		raw = answer
		outcome <- err
	})
	select {
	case err = <-outcome:
		if err == nil {
			err = json.Unmarshal(raw, &result)
		}
		return result, err
	case <-ctx.Done():
		if c.take(id) != nil {
			abandon(id)
		}
		return result, ctx.Err()
	}
}

// Notify sends a notification.
func (c *Client) Notify(method string, params any) { c.out.Send(Notify(method, params)) }

// Flush takes no more messages, and waits until those so far are written or ctx ends.
func (c *Client) Flush(ctx context.Context) { c.out.Close(ctx) }

// Done is closed once the peer has gone, each request has its outcome, and each call of
// [ClientHandler.Asked] has returned.
func (c *Client) Done() <-chan struct{} { return c.done }
