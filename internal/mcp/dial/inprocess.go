package dial

import (
	"context"
	"io"

	"github.com/mark3labs/mcp-go/client/transport"
)

// A Local is a server inside this process. Two that are deeply equal count as
// the same server.
type Local interface {
	// Serve speaks MCP as on stdio, until in or ctx ends.
	Serve(ctx context.Context, in io.Reader, out io.Writer) error
}

func (d *Dialer) dialLocal(c *Conn) transport.Interface {
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	c.work.Go(func() {
		stop := context.AfterFunc(c.life, func() { _ = replies.Close() })
		defer stop()
		if err := c.entry.Local.Serve(c.life, requests, toClient); err != nil {
			c.localErr.Store(&err)
		}
		_, _ = requests.Close(), toClient.Close()
	})
	return transport.NewIO(&lineGuard{Reader: replies, end: c.end}, toServer, nil)
}
