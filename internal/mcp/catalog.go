package mcp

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

// refreshWait is the longest that [catalog.Await] waits, counted from the change of a list.
const refreshWait = 2 * time.Second

// Offers are what a server offers. The value is replaced whole, and never modified.
type Offers struct {
	// Tools are sorted by name, and lack those that the entry hides.
	Tools        []ToolInfo
	Prompts      []PromptInfo
	HasResources bool
	// Instructions are the server's own words on how to use it.
	Instructions string
	// Listed is set once the server has answered. Hidden names the tools that it has and that are not offered.
	Listed bool
	Hidden []string
}

// A catalog caches a server's lists of tools and prompts. They outlast a connection, and are read again
// when they change.
type catalog struct {
	entry dial.Entry
	work  *lifetime.Group
	// changed is called each time that the lists have been read.
	changed func()
	warn    func(text string)

	mu         sync.Mutex
	offers     Offers
	stale      bool
	refreshing chan struct{} // closed when the lists that have changed are read again
	awaitUntil time.Time
}

// Offers returns the lists as they were last read.
func (c *catalog) Offers() Offers {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offers
}

// Read replaces the lists. After an error the old ones are kept.
func (c *catalog) Read(ctx context.Context, conn *dial.Conn) (err error) {
	caps := conn.Capabilities()
	o := Offers{Listed: true, HasResources: caps.Resources != nil, Instructions: conn.Instructions()}
	c.checkInstructions(o.Instructions)
	if caps.Tools != nil {
		if o.Tools, err = listAll[ToolInfo](ctx, c, conn, "tools/list", "tools"); err != nil {
			return err
		}
	}
	if caps.Prompts != nil {
		if o.Prompts, err = listAll[PromptInfo](ctx, c, conn, "prompts/list", "prompts"); err != nil {
			slog.Warn("a server's prompts are left out", "server", c.entry.Name, "error", err)
		}
	}
	c.checkToolLists(o.Tools)
	o.Tools = slices.DeleteFunc(o.Tools, func(t ToolInfo) bool {
		hidden := !c.isOffered(conn, t)
		if hidden {
			o.Hidden = append(o.Hidden, t.Name)
		}
		return hidden
	})
	// A server's own order may change between listings, which would invalidate the provider's prompt
	// cache.
	slices.SortStableFunc(o.Tools, func(a, b ToolInfo) int { return cmp.Compare(a.Name, b.Name) })
	o.Tools = slices.CompactFunc(o.Tools, func(a, b ToolInfo) bool { return a.Name == b.Name })
	c.mu.Lock()
	c.offers = o
	c.mu.Unlock()
	c.changed()
	return nil
}

// Subscribe asks a modern server to announce changes. A legacy one does so without being asked.
func (c *catalog) Subscribe(conn *dial.Conn) {
	caps := conn.Capabilities()
	wanted := dial.Filter{Tools: caps.Tools != nil && caps.Tools.ListChanged, Prompts: caps.Prompts != nil && caps.Prompts.ListChanged}
	if conn.Modern() && (wanted.Tools || wanted.Prompts) {
		c.work.TryGo(func() { conn.Listen(conn.Context(), wanted) })
	}
}

// Refresh reads the lists again in the background. Calls during a refresh cause one more, however many
// they are.
func (c *catalog) Refresh(connect func(context.Context) (*dial.Conn, error)) {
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
			ctx, cancel := context.WithTimeout(c.work.Context(), c.entry.ConnectLimit())
			if conn, err := connect(ctx); err == nil {
				_ = c.Read(ctx, conn) // on failure the old lists are kept
			}
			cancel()
		}
	})
	if started {
		c.refreshing = done
	}
}

func (c *catalog) takeStale() bool {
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
func (c *catalog) Await(ctx context.Context) {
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
