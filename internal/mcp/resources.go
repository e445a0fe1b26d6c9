package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

type resourceInput struct {
	URI string `json:"uri"`
}

func (s *Client) resourceTools(taken map[string]bool) []tool.Tool {
	return slices.Concat(
		readingTool(s, taken, "list_resources", "List the resources and resource templates of the MCP server %q.", `{"type":"object"}`, s.runListResources),
		readingTool(s, taken, "read_resource", "Read a resource of the MCP server %q.",
			`{"type":"object","required":["uri"],"properties":{"uri":{"type":"string"}}}`, s.runReadResource),
	)
}

func (s *Client) runListResources(ctx context.Context, toolCall tool.Call, _ resourceInput) (tool.Result, error) {
	found, err := s.Resources(ctx, toolCall)
	if len(found) == 0 {
		return tool.Text("The server lists no resources."), err
	}
	lines := make([]string, len(found))
	for i, r := range found {
		lines[i] = strings.Join(strings.Fields(fmt.Sprintf("%s%s (%s %s) %s", r.URI, r.URITemplate, r.Name, r.MIMEType, r.Description)), " ")
	}
	return tool.Text(strings.Join(lines, "\n")), nil
}

func (s *Client) runReadResource(ctx context.Context, toolCall tool.Call, in resourceInput) (tool.Result, error) {
	if in.URI == "" {
		return tool.Result{}, errors.New(`"uri" is missing`)
	}
	content, err := s.ReadResource(ctx, toolCall, in.URI)
	return tool.Result{Content: content}, err
}

// Resources returns the server's resources and templates. With an error, it may still return the
// templates.
func (s *Client) Resources(ctx context.Context, toolCall tool.Call) (found []Resource, err error) {
	c, done := s.newCall(ctx, toolCall)
	defer done()
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.entry.Timeout, requestTimeout))
	defer cancel()
	_, _, err = c.onConnection(ctx, func(conn *dial.Conn) (_ json.RawMessage, err error) {
		found, err = listAll[Resource](ctx, s.catalog, conn, "resources/list", "resources")
		// Many servers lack this method.
		templates, _ := listAll[Resource](ctx, s.catalog, conn, "resources/templates/list", "resourceTemplates")
		found = append(found, templates...)
		return nil, err
	})
	return found, err
}

// ReadResource returns a resource's contents.
func (s *Client) ReadResource(ctx context.Context, toolCall tool.Call, uri string) (content []session.Part, err error) {
	var read struct{ Contents []block.Block }
	if err := s.fetch(ctx, toolCall, dial.Request{Method: "resources/read", Name: uri}, callParams{URI: uri}, &read); err != nil {
		return nil, err
	}
	for _, contents := range read.Contents {
		content = append(content, partOf(block.Block{Type: "resource", Resource: &contents}))
	}
	return content, nil
}

// fetch sends a request that cannot become a task, and decodes its result.
func (s *Client) fetch(ctx context.Context, toolCall tool.Call, r dial.Request, params callParams, result any) error {
	c, done := s.newCall(ctx, toolCall)
	defer done()
	_, reply, err := c.onConnection(ctx, func(conn *dial.Conn) (json.RawMessage, error) { return c.rounds(ctx, conn, r, params) })
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

// requestTimeout bounds a request that is no call, and so cannot move to the background.
const requestTimeout = 2 * time.Minute
