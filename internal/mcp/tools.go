package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// maxTools ends a listing that never does.
const maxTools = 10_000

// A listing is a tool as its server describes it.
type listing struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"inputSchema"`
	Annotations struct {
		ReadOnly bool `json:"readOnlyHint"`
	} `json:"annotations"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

type pageParams struct {
	Cursor string `json:"cursor,omitempty"`
}

func (s *server) refreshTools(ctx context.Context, c *conn) error {
	var tools []listing
	for cursor, pages := "", 0; c.caps.Tools != nil; pages++ {
		var page struct {
			Tools []listing `json:"tools"`
			Next  string    `json:"nextCursor"`
		}
		reply, err := c.send(ctx, request{method: "tools/list", params: pageParams{cursor}})
		if err == nil {
			err = json.Unmarshal(reply, &page)
		}
		if err != nil {
			return fmt.Errorf("list tools: %w", err)
		}
		if tools = append(tools, page.Tools...); len(tools) > maxTools || pages > maxTools {
			return fmt.Errorf("list tools: more than the limit of %d", maxTools)
		}
		if page.Next == "" || page.Next == cursor {
			break
		}
		cursor = page.Next
	}
	tools = slices.DeleteFunc(tools, func(l listing) bool { return slices.Contains(s.entry.ExcludedTools, l.Name) })
	// A server's own order may change from one listing to the next, and would
	// take the provider's prompt cache with it.
	slices.SortStableFunc(tools, func(a, b listing) int { return cmp.Compare(a.Name, b.Name) })
	s.mu.Lock()
	s.tools = slices.CompactFunc(tools, func(a, b listing) bool { return a.Name == b.Name })
	s.mu.Unlock()
	s.set.toolsChanged()
	return nil
}

func (s *server) tool(name string, l listing) tool.Tool {
	needs, display := []tool.Need{{Access: tool.Use, Target: name}}, session.Display{Title: s.entry.Name + ": " + l.Name}
	if l.Annotations.ReadOnly {
		needs[0].Access, display.Activity = tool.Query, session.Reading
	}
	return tool.Tool{
		Name: name, Description: l.Description, Schema: l.Schema, Parallel: l.Annotations.ReadOnly,
		Display: func(json.RawMessage) session.Display { return display },
		Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
			return tool.Action{Needs: needs, Run: func(ctx context.Context, link tool.Call) (tool.Result, error) {
				c := s.track(link)
				defer c.untrack()
				return c.run(ctx, l, input)
			}}, nil
		},
	}
}

var notInAlias = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// alias returns SERVER__TOOL in the letters and length that every provider
// takes. A tool's name that had to change gets a hash of the true one, so that
// it cannot shadow another, whatever else is listed.
func alias(server, name string, taken map[string]bool) string {
	const most, hashed = 64, 7
	prefix := notInAlias.ReplaceAllString(server, "_")
	if prefix == "" || strings.ContainsAny(prefix[:1], "0123456789-") {
		prefix = "_" + prefix
	}
	plain := notInAlias.ReplaceAllString(name, "_")
	short := prefix + "__" + plain
	if plain != name || len(short) > most || taken[short] {
		sum := sha256.Sum256([]byte(server + "\x00" + name))
		short = prefix[:min(len(prefix), 20)] + "__" + plain
		short = short[:min(len(short), most-hashed)] + "_" + hex.EncodeToString(sum[:3])
	}
	taken[short] = true
	return short
}
