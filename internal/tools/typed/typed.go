// Package typed has what belay's own code needs to implement package tool: building a
// [tool.Tool] from a description and a Go type of arguments, and a [tool.Call] outside a session.
package typed

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Tool takes its arguments as an In.
type Tool[In any] struct {
	Name string
	// Page is the description, and then the schema in a fenced JSON block.
	Page     string
	Parallel bool
	Display  func(In) session.Display
	Prepare  func(context.Context, In) (tool.Action, error)
	// Resume may be nil. It also gets the arguments of the call.
	Resume func(tool.Handle, In) (tool.Func, error)
}

// Build returns the tool. Its Prepare sees only arguments that have all that
// the schema requires.
func (t Tool[In]) Build() tool.Tool {
	description, schema, _ := strings.Cut(strings.ReplaceAll(t.Page, "\r\n", "\n"), "\n```json\n")
	schema = strings.TrimSuffix(strings.TrimSpace(schema), "```")
	parser := arguments.Lenient[In](json.RawMessage(schema))
	built := tool.Tool{
		Name: t.Name, Description: strings.TrimSpace(description), Schema: parser.Schema, Parallel: t.Parallel,
		Prepare: func(ctx context.Context, input json.RawMessage) (tool.Action, error) {
			in, err := parser.Parse(input)
			if err != nil {
				return tool.Action{}, err
			}
			return t.Prepare(ctx, in)
		},
	}
	if t.Display != nil {
		built.Display = func(input json.RawMessage) session.Display {
			var in In
			_ = json.Unmarshal(input, &in) // Prepare reports it
			return t.Display(in)
		}
	}
	if t.Resume != nil {
		built.Resume = func(handle tool.Handle) (tool.Func, error) {
			var in In
			_ = json.Unmarshal(handle.Input, &in) // Prepare has read it before
			return t.Resume(handle, in)
		}
	}
	return built
}
