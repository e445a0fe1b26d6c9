package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

type resourceInput struct {
	URI string `json:"uri"`
}

func (s *server) resourceTools(taken map[string]bool) (tools []tool.Tool) {
	define := func(name, description, schema string, run func(*call, context.Context, resourceInput) (tool.Result, error)) {
		if !s.entry.allows(name) {
			return
		}
		short := alias(s.entry.Name, name, taken)
		tools = append(tools, tool.Tool{
			Name: short, Description: fmt.Sprintf(description, s.entry.Name), Schema: json.RawMessage(schema), Parallel: true,
			Display: func(json.RawMessage) session.Display {
				return session.Display{Title: s.entry.Name + ": " + name, Activity: session.Reading}
			},
			Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
				var in resourceInput
				err := arguments.Decode(input, &in)
				return tool.Action{Needs: []tool.Need{{Access: tool.Query, Target: short}}, Run: func(ctx context.Context, link tool.Call) (tool.Result, error) {
					c := s.track(ctx, link)
					defer c.untrack()
					return run(c, ctx, in)
				}}, err
			},
		})
	}
	define("list_resources", "List the resources and resource templates of the MCP server %q.", `{"type":"object"}`, (*call).listResources)
	define("read_resource", "Read a resource of the MCP server %q.",
		`{"type":"object","required":["uri"],"properties":{"uri":{"type":"string"}}}`, (*call).readResource)
	return tools
}

func (c *call) listResources(ctx context.Context, _ resourceInput) (tool.Result, error) {
	type resource struct {
		URI, URITemplate, Name, Description, MIMEType string
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.server.entry.Timeout, callTimeout))
	defer cancel()
	var found []resource
	_, _, err := c.onConnection(ctx, func(on *conn) (_ json.RawMessage, err error) {
		found, err = list[resource](ctx, on, "resources/list", "resources")
		templates, _ := list[resource](ctx, on, "resources/templates/list", "resourceTemplates") // many servers lack the method
		found = append(found, templates...)
		return nil, err
	})
	if len(found) == 0 {
		return tool.Text("The server lists no resources."), err
	}
	lines := make([]string, len(found))
	for i, r := range found {
		lines[i] = strings.Join(strings.Fields(fmt.Sprintf("%s%s (%s %s) %s", r.URI, r.URITemplate, r.Name, r.MIMEType, r.Description)), " ")
	}
	return tool.Text(strings.Join(lines, "\n")), nil
}

func (c *call) readResource(ctx context.Context, in resourceInput) (tool.Result, error) {
	if in.URI == "" {
		return tool.Result{}, errors.New(`"uri" is missing`)
	}
	var read struct{ Contents []block.Block }
	if err := c.fetch(ctx, request{method: "resources/read", name: in.URI}, callParams{URI: in.URI}, &read); err != nil {
		return tool.Result{}, err
	}
	var result tool.Result
	for _, contents := range read.Contents {
		result.Content = append(result.Content, partOf(block.Block{Type: "resource", Resource: &contents}))
	}
	return result, nil
}

// fetch sends a request that cannot become a task, and decodes its result.
func (c *call) fetch(ctx context.Context, r request, params callParams, result any) error {
	_, reply, err := c.onConnection(ctx, func(on *conn) (json.RawMessage, error) { return c.rounds(ctx, on, r, params) })
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, result)
}
