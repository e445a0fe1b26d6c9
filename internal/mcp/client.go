package mcp

import (
	"context"
	"encoding/json"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/catalog"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/route"
	"github.com/belay/belay/internal/mcp/supervise"
	"github.com/belay/belay/tool"
)

// A Client uses one server. It joins the parts, which know neither it nor its set:
// the dialer connects, the supervisor keeps a connection up, the catalog has the
// lists, and the router takes the server's messages to the running calls.
type Client struct {
	entry Entry
	host  Host
	work  *lifetime.Group

	dialer     *dial.Dialer
	supervisor *supervise.Supervisor
	catalog    *catalog.Catalog
	router     *route.Router
	sampled    rateWindow
}

// NewClient returns a client that connects when it is first used. It must be closed.
func NewClient(host Host, entry Entry) *Client {
	return newClient(context.Background(), host, entry, host.Warn)
}

// newClient gives warnOnce what would come again with each connection or listing.
func newClient(life context.Context, host Host, entry Entry, warnOnce func(string)) *Client {
	s := &Client{entry: entry, host: host, work: lifetime.NewGroup(life)}
	s.catalog = catalog.New(s.work, catalog.Options{Entry: entry, Changed: host.changed, Warn: warnOnce})
	s.router = route.New(route.Options{Roots: host.roots, ListChanged: func() { s.catalog.Refresh(s.supervisor.Connect) }})
	s.dialer = dial.NewDialer(s.work, dial.Options{
		Entry: entry, Dir: host.Dir, Dirs: host.Dirs, Handler: s.router, Warn: warnOnce, KeepSessions: host.Onlooker,
	})
	s.supervisor = supervise.New(s.work, supervise.Options{Entry: entry, Open: s.open, Busy: s.router.Busy, Warn: host.Warn})
	return s
}

// open connects, and reads what the server offers.
func (s *Client) open(ctx context.Context, tries int) (*dial.Conn, error) {
	on, err := s.dialer.Open(ctx, tries)
	if err != nil {
		return nil, err
	}
	if err := s.catalog.Read(ctx, on); err != nil {
		defer on.End()
		return nil, on.Explain(err)
	}
	s.catalog.Subscribe(on)
	return on, nil
}

// Connect returns once the server is up.
func (s *Client) Connect(ctx context.Context) error {
	_, err := s.supervisor.Connect(ctx)
	return err
}

// Offers returns the server's lists as they were last read.
func (s *Client) Offers() catalog.Offers { return s.catalog.Offers() }

// Call calls a tool, and follows it to its end if it becomes a task.
func (s *Client) Call(ctx context.Context, link tool.Call, t catalog.Tool, input json.RawMessage) (tool.Result, error) {
	c, done := s.newCall(ctx, link)
	defer done()
	return c.run(ctx, t, input)
}

// Close stops the server. Tasks that run elsewhere run on. When ctx ends, what
// is left is killed.
func (s *Client) Close(ctx context.Context) {
	s.supervisor.Stop()
	s.work.Drain()
	s.dialer.Close(ctx)
	s.work.Stop()
}
