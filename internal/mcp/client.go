package mcp

import (
	"context"
	"encoding/json"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/tool"
)

// A Client uses one server, through four parts that know neither it nor its [Set]. The dialer connects,
// the supervisor keeps a connection up, the catalog caches the lists, and the router takes the server's
// messages to the running calls.
type Client struct {
	entry Entry
	opts  Options
	work  *lifetime.Group

	dialer     *dial.Dialer
	supervisor *supervisor
	catalog    *catalog
	router     *router
	sampled    rateWindow
}

// NewClient returns a client that connects when it is first used. It must be closed.
func NewClient(opts Options, entry Entry) *Client {
	return newClient(context.Background(), opts, entry, opts.Warn)
}

// newClient sends to warnOnce the warnings that would repeat with each connection or listing.
func newClient(life context.Context, opts Options, entry Entry, warnOnce func(string)) *Client {
	s := &Client{entry: entry, opts: opts, work: lifetime.NewGroup(life)}
	s.catalog = &catalog{entry: entry, work: s.work, changed: opts.changed, warn: warnOnce}
	s.router = newRouter(func() { s.catalog.Refresh(s.supervisor.Connect) }, opts.roots)
	s.dialer = dial.NewDialer(s.work, dial.Options{
		Entry: entry, Dir: opts.Dir, Dirs: opts.Dirs, Handler: s.router, Warn: warnOnce, KeepSessions: opts.LeaveResults,
	})
	warnOfStart := opts.Warn
	if opts.SilentStart {
		warnOfStart = func(string) {}
	}
	s.supervisor = newSupervisor(s.work, supervisorOptions{Entry: entry, Open: s.open, Busy: s.router.Busy, Warn: warnOfStart})
	return s
}

// open connects, and reads what the server offers.
func (s *Client) open(ctx context.Context, tries int) (*dial.Conn, error) {
	conn, err := s.dialer.Open(ctx, tries)
	if err != nil {
		return nil, err
	}
	if err := s.catalog.Read(ctx, conn); err != nil {
		defer conn.End()
		return nil, conn.Explain(err)
	}
	s.catalog.Subscribe(conn)
	return conn, nil
}

// Connect returns once the server is up.
func (s *Client) Connect(ctx context.Context) error {
	_, err := s.supervisor.Connect(ctx)
	return err
}

// Offers returns the server's lists as they were last read.
func (s *Client) Offers() Offers { return s.catalog.Offers() }

// Call calls a tool, and follows it to its end if it becomes a task.
func (s *Client) Call(ctx context.Context, toolCall tool.Call, t ToolInfo, input json.RawMessage) (tool.Result, error) {
	c, done := s.newCall(ctx, toolCall)
	defer done()
	return c.run(ctx, t, input)
}

// Close disconnects, and stops a stdio server. Tasks on a remote server keep running. When ctx ends,
// remaining processes are killed.
func (s *Client) Close(ctx context.Context) {
	s.supervisor.Stop()
	s.work.Drain()
	s.dialer.Close(ctx)
	s.work.Stop()
}
