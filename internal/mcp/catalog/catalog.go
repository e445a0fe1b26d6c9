// Package catalog owns what one MCP server offers: its lists of tools and
// prompts, which outlast a connection and are read again when they change.
package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
)

// refreshWait is how long after a list has changed [Catalog.Await] waits for it.
const refreshWait = 2 * time.Second

// Offers are a server's lists. They are replaced whole, and never changed.
type Offers struct {
	// Tools are sorted by name, and lack those that the entry hides.
	Tools        []Tool
	Prompts      []Prompt
	HasResources bool
	// Instructions are the server's own words on how to use it.
	Instructions string
}

// Options configure a [Catalog].
type Options struct {
	Entry dial.Entry
	// Changed is called after each reading.
	Changed func()
	Warn    func(text string)
}

// A Catalog has a server's newest lists.
type Catalog struct {
	opts Options
	work *lifetime.Group

	mu         sync.Mutex
	offers     Offers
	stale      bool
	refreshing chan struct{} // closed when the lists that have changed are read again
	awaitUntil time.Time
}

// New returns an empty catalog.
func New(work *lifetime.Group, opts Options) *Catalog { return &Catalog{opts: opts, work: work} }

// Offers returns the lists as they were last read.
func (c *Catalog) Offers() Offers {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offers
}

// Read replaces the lists. After an error the old ones stand.
func (c *Catalog) Read(ctx context.Context, on *dial.Conn) (err error) {
	caps := on.Capabilities()
	o := Offers{HasResources: caps.Resources != nil, Instructions: on.Instructions()}
	c.checkInstructions(o.Instructions)
	if caps.Tools != nil {
		if o.Tools, err = List[Tool](ctx, c, on, "tools/list", "tools"); err != nil {
			return err
		}
	}
	if caps.Prompts != nil {
		if o.Prompts, err = List[Prompt](ctx, c, on, "prompts/list", "prompts"); err != nil {
			slog.Warn("a server's prompts are left out", "server", c.opts.Entry.Name, "error", err)
		}
	}
	o.Tools = slices.DeleteFunc(o.Tools, func(t Tool) bool { return !c.keeps(on, t) })
	// A server's own order may change from one listing to the next, and would
	// take the provider's prompt cache with it.
	slices.SortStableFunc(o.Tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	o.Tools = slices.CompactFunc(o.Tools, func(a, b Tool) bool { return a.Name == b.Name })
	c.mu.Lock()
	c.offers = o
	c.mu.Unlock()
	c.opts.Changed()
	return nil
}

// Subscribe asks a new-era server to tell of changes. An old one does so unasked.
func (c *Catalog) Subscribe(on *dial.Conn) {
	caps := on.Capabilities()
	wanted := dial.Filter{Tools: caps.Tools != nil && caps.Tools.ListChanged, Prompts: caps.Prompts != nil && caps.Prompts.ListChanged}
	if on.Modern() && (wanted.Tools || wanted.Prompts) {
		c.work.TryGo(func() { on.Listen(on.Context(), wanted) })
	}
}

// Refresh reads the lists again, once for any number of calls that come
// meanwhile. It does not block.
func (c *Catalog) Refresh(connect func(context.Context) (*dial.Conn, error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale, c.awaitUntil = true, time.Now().Add(refreshWait)
	if c.refreshing != nil {
		return
	}
	done := make(chan struct{})
	started := c.work.TryGo(func() {
		defer close(done)
		for c.takeStale() {
			ctx, cancel := context.WithTimeout(c.work.Context(), c.opts.Entry.ConnectLimit())
			if on, err := connect(ctx); err == nil {
				_ = c.Read(ctx, on) // the old lists stand
			}
			cancel()
		}
	})
	if started {
		c.refreshing = done
	}
}

func (c *Catalog) takeStale() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	stale := c.stale
	c.stale = false
	if !stale {
		c.refreshing = nil
	}
	return stale
}

// Await waits briefly for a refresh that is under way.
func (c *Catalog) Await(ctx context.Context) {
	c.mu.Lock()
	done, until := c.refreshing, c.awaitUntil
	c.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-time.After(time.Until(until)):
	case <-ctx.Done():
	}
}
