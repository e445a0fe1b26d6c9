package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
)

// offers are a server's lists, which outlast a connection.
type offers struct {
	known     bool
	tools     []listing
	prompts   []promptListing
	resources bool
}

// These end a list that never does.
const (
	maxItems     = 10_000
	maxListBytes = 64 << 20
)

type pageParams struct {
	Cursor string `json:"cursor,omitempty"`
}

// list reads every page of a list, whose items are in the member named. An item
// that cannot be read is left out.
func list[T any](ctx context.Context, c *conn, method, member string) ([]T, error) {
	var items []T
	seen := map[string]bool{"": true}
	for cursor, size := "", 0; ; {
		var (
			page map[string]json.RawMessage
			raw  []json.RawMessage
		)
		reply, err := c.send(ctx, request{method: method, params: pageParams{cursor}})
		if err == nil {
			err = json.Unmarshal(reply, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		if size += len(reply); size > maxListBytes {
			return nil, fmt.Errorf("%s: more than the limit of %d MiB", method, maxListBytes>>20)
		}
		cursor = ""
		_, _ = json.Unmarshal(page[member], &raw), json.Unmarshal(page["nextCursor"], &cursor) // either may be missing
		for _, data := range raw {
			var item T
			if err := decodeItem(data, &item); err != nil {
				c.server.set.warnOnce(fmt.Sprintf("MCP server %q: an item of %s is left out, since it cannot be read: %v", c.server.entry.Name, method, err))
				continue
			}
			items = append(items, item)
		}
		if len(items) > maxItems || len(seen) > maxItems {
			return nil, fmt.Errorf("%s: more than the limit of %d items", method, maxItems)
		}
		if seen[cursor] {
			return items, nil
		}
		seen[cursor] = true
	}
}

func (s *server) readOffers(ctx context.Context, c *conn) (err error) {
	o := offers{known: true, resources: c.caps.Resources != nil}
	if c.caps.Tools != nil {
		if o.tools, err = list[listing](ctx, c, "tools/list", "tools"); err != nil {
			return err
		}
	}
	if c.caps.Prompts != nil {
		if o.prompts, err = list[promptListing](ctx, c, "prompts/list", "prompts"); err != nil {
			slog.Warn("a server's prompts are left out", "server", s.entry.Name, "error", err)
		}
	}
	o.tools = slices.DeleteFunc(o.tools, func(l listing) bool { return !s.keeps(c, l) })
	// A server's own order may change from one listing to the next, and would
	// take the provider's prompt cache with it.
	slices.SortStableFunc(o.tools, func(a, b listing) int { return cmp.Compare(a.Name, b.Name) })
	o.tools = slices.CompactFunc(o.tools, func(a, b listing) bool { return a.Name == b.Name })
	s.mu.Lock()
	s.offers = o
	s.mu.Unlock()
	s.set.offersChanged()
	return nil
}

func (s *server) offered() offers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offers
}

func (c *conn) listChanges() filter {
	return filter{Tools: c.caps.Tools != nil && c.caps.Tools.ListChanged, Prompts: c.caps.Prompts != nil && c.caps.Prompts.ListChanged}
}

// listChanged reads the lists again, once for any number of notifications that
// come meanwhile. It does not block.
func (s *server) listChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.relist = true; s.listing != nil || s.closed {
		return
	}
	done := make(chan struct{})
	s.listing = done
	s.set.work.Go(func() {
		defer close(done)
		for s.takeRelist() {
			ctx, cancel := context.WithTimeout(s.set.life, cmp.Or(s.entry.ConnectTimeout, connectTimeout))
			if c, err := s.connect(ctx); err == nil {
				_ = s.readOffers(ctx, c) // the old lists stand
			}
			cancel()
		}
	})
}

func (s *server) takeRelist() (wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted, s.relist = s.relist, false; !wanted {
		s.listing = nil
	}
	return wanted
}
