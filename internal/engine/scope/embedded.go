package scope

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"sync"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// An embedded server is a program's own mcp-go server. It is not run through
// mcp-go's stdio listener, of which a process can have only one.
type embedded struct{ server *server.MCPServer }

type embeddedSession struct {
	id   string
	news chan mcpgo.JSONRPCNotification
}

func (embeddedSession) Initialize() {}

func (embeddedSession) Initialized() bool { return true }

func (s embeddedSession) SessionID() string { return s.id }

func (s embeddedSession) NotificationChannel() chan<- mcpgo.JSONRPCNotification { return s.news }

func (e embedded) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	client := embeddedSession{rand.Text(), make(chan mcpgo.JSONRPCNotification, 256)}
	if err := e.server.RegisterSession(ctx, client); err != nil {
		return err
	}
	defer e.server.UnregisterSession(ctx, client.id)
	w := jsonrpc.NewWriter(out)
	defer w.Close(ctx)
	var handling sync.WaitGroup
	defer handling.Wait()
	serving, stop := context.WithCancel(e.server.WithContext(ctx, client))
	defer stop()
	handling.Go(func() { client.forward(serving, w) })
	jsonrpc.Dispatcher{Out: w, Handle: func(m jsonrpc.Message, _ jsonrpc.Responder) {
		handling.Go(func() { e.handle(serving, m, w) })
	}}.Run(serving, in)
	return nil
}

func (e embedded) handle(ctx context.Context, m jsonrpc.Message, w *jsonrpc.Writer) {
	message, _ := json.Marshal(m) // it was JSON a moment ago
	reply, err := fault.CallCatchingPanic(func() (mcpgo.JSONRPCMessage, error) { return e.server.HandleMessage(ctx, message), nil })
	if err != nil {
		w.Send(jsonrpc.Response(m.ID, nil, err))
	} else if reply != nil {
		w.Send(reply)
	}
}

// forward sends the server's notifications until ctx ends.
func (s embeddedSession) forward(ctx context.Context, w *jsonrpc.Writer) {
	for {
		select {
		case n := <-s.news:
			w.Send(n)
		case <-ctx.Done():
			return
		}
	}
}
