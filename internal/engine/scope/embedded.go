package scope

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"sync"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/panics"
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
	for lines := jsonrpc.Read(serving, in); ; {
		select {
		case n := <-client.news:
			w.Send(n)
		case <-ctx.Done():
			return nil
		case line, ok := <-lines:
			if !ok {
				return nil
			}
			message, _ := json.Marshal(line.Message) // it was JSON a moment ago
			handling.Go(func() {
				reply, err := panics.Call(func() (mcpgo.JSONRPCMessage, error) { return e.server.HandleMessage(serving, message), nil })
				if err != nil {
					w.Send(jsonrpc.Response(line.ID, nil, err))
				} else if reply != nil {
					w.Send(reply)
				}
			})
		}
	}
}
