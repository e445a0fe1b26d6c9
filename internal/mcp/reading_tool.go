package mcp

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// readingTool returns a tool of belay's own for reading from a server, or none if the
// entry hides it. The description has a %q for the server's name.
func readingTool[In any](s *Client, taken map[string]bool, name, description, schema string, run func(context.Context, tool.Call, In) (tool.Result, error)) []tool.Tool {
	if !allowsTool(s.entry, name) {
		return nil
	}
	short := alias(s.entry.Name, name, taken)
	return []tool.Tool{{
		Name: short, Description: fmt.Sprintf(description, s.entry.Name), Schema: json.RawMessage(schema), Parallel: true,
		Display: func(json.RawMessage) session.Display {
			return session.Display{Title: s.entry.Name + ": " + name, Activity: session.Reading}
		},
		Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
			var in In
			err := arguments.Decode(input, &in)
			return tool.Action{Needs: []tool.Need{{Access: tool.Query, Target: short}}, Run: func(ctx context.Context, toolCall tool.Call) (tool.Result, error) {
				return run(ctx, toolCall, in)
			}}, err
		},
	}}
}
