// Package typed owns the step from a built-in tool's page of prose and its Go
// type of arguments to a [tool.Tool].
package typed

import (
	"context"
	"encoding/json"
	"fmt"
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
}

// Build returns the tool. Its Prepare sees only arguments that have all that
// the schema requires.
func (t Tool[In]) Build() tool.Tool {
	description, schema, _ := strings.Cut(strings.ReplaceAll(t.Page, "\r\n", "\n"), "\n```json\n")
	schema = strings.TrimSuffix(strings.TrimSpace(schema), "```")
	return tool.Tool{
		Name: t.Name, Description: strings.TrimSpace(description), Schema: json.RawMessage(schema), Parallel: t.Parallel,
		Display: func(input json.RawMessage) session.Display {
			var in In
			_ = json.Unmarshal(input, &in) // Prepare reports it
			return t.Display(in)
		},
		Prepare: func(ctx context.Context, input json.RawMessage) (tool.Action, error) {
			var in In
			err := arguments.Decode(input, &in)
			if err == nil {
				err = checkRequired(schema, input)
			}
			if err != nil {
				return tool.Action{}, arguments.Misfit(err)
			}
			return t.Prepare(ctx, in)
		},
	}
}

func checkRequired(schema string, input json.RawMessage) error {
	var (
		wants struct{ Required []string }
		given map[string]json.RawMessage
	)
	if err := json.Unmarshal([]byte(schema), &wants); err != nil {
		return err
	}
	if err := json.Unmarshal(input, &given); err != nil {
		return err
	}
	for _, name := range wants.Required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return fmt.Errorf("%q is missing", name)
		}
	}
	return nil
}
