package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/mcp/dial"
)

// These limits end an endless list.
const (
	maxItems     = 10_000
	maxListBytes = 64 << 20
)

type pageParams struct {
	Cursor string `json:"cursor,omitempty"`
}

// listAll reads every page of a list. member names the field that holds a page's items. An item that
// cannot be decoded is left out, with a warning.
func listAll[T any](ctx context.Context, from *catalog, c *dial.Conn, method, member string) ([]T, error) {
	var items []T
	seen := map[string]bool{"": true}
	for cursor, size := "", 0; ; {
		var (
			page map[string]json.RawMessage
			raw  []json.RawMessage
		)
		reply, err := c.Send(ctx, dial.Request{Method: method, Params: pageParams{cursor}})
		if err == nil {
			err = json.Unmarshal(reply, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		size += len(reply)
		if size > maxListBytes {
			return nil, fmt.Errorf("%s: more than the limit of %d MiB", method, maxListBytes>>20)
		}
		cursor = ""
		_, _ = json.Unmarshal(page[member], &raw), json.Unmarshal(page["nextCursor"], &cursor) // either may be missing
		for _, data := range raw {
			var item T
			if err := decodeItem(data, &item); err != nil {
				from.warn(fmt.Sprintf("MCP server %q: an item of %s is left out, since it cannot be read: %v", from.entry.Name, method, err))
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

// decodeItem skips a member of the wrong type, such as PHP's [] for an empty
// object, unless that is the item's name.
func decodeItem[T any](data []byte, item *T) error {
	err := json.Unmarshal(data, item)
	if odd, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && odd.Field != "" && !strings.EqualFold(odd.Field, "name") {
		return nil
	}
	return err
}
