package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func (s *Client) tools(taken map[string]bool) []tool.Tool {
	var tools []tool.Tool
	o := s.Offers()
	for _, l := range o.Tools {
		tools = append(tools, s.tool(alias(s.entry.Name, l.Name, taken), l))
	}
	if o.HasResources {
		tools = append(tools, s.resourceTools(taken)...)
	}
	if len(o.Prompts) > 0 {
		tools = append(tools, s.promptTools(taken)...)
	}
	return tools
}

func (s *Client) tool(name string, l ToolInfo) tool.Tool {
	needs, display := []tool.Need{{Access: tool.Use, Target: name}}, session.Display{Title: s.entry.Name + ": " + l.Name}
	parallel := l.Annotations.ReadOnly
	if parallel {
		needs[0].Access, display.Activity = tool.Query, session.Reading
	}
	if s.entry.Parallel != nil {
		parallel = *s.entry.Parallel
	}
	return tool.Tool{
		Name: name, Description: l.Description, Schema: l.Schema, Parallel: parallel,
		Display: func(input json.RawMessage) session.Display {
			return session.Display{Title: display.Title + argumentSummary(input), Activity: display.Activity}
		},
		Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
			return tool.Action{Needs: needs, Run: func(ctx context.Context, toolCall tool.Call) (tool.Result, error) {
				return s.Call(ctx, toolCall, l, input)
			}}, nil
		},
	}
}

const (
	// shortPrefix is how much of the server's name an altered alias keeps.
	shortPrefix = 20
	// samplingName is the tool as which rules know a server's use of the model.
	samplingName = "sampling"
)

var notInAlias = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// alias returns SERVER__TOOL, within the characters and length that every provider accepts. A name that
// had to be altered ends in a hash of the original, so it cannot shadow another tool, whatever else is
// listed.
func alias(server, name string, taken map[string]bool) string {
	const most, hashed = 64, 7
	prefix := aliasPrefix(server)
	plain := notInAlias.ReplaceAllString(name, "_")
	short := prefix + "__" + plain
	if plain != name || len(short) > most || taken[short] {
		sum := sha256.Sum256([]byte(server + "\x00" + name))
		short = prefix[:min(len(prefix), shortPrefix)] + "__" + plain
		short = short[:min(len(short), most-hashed)] + "_" + hex.EncodeToString(sum[:3])
	}
	taken[short] = true
	return short
}

func aliasPrefix(server string) string {
	prefix := notInAlias.ReplaceAllString(server, "_")
	if prefix == "" || strings.ContainsAny(prefix[:1], "0123456789-") {
		return "_" + prefix
	}
	return prefix
}

// readingTools are the names that [readingTool] is called with.
var readingTools = []string{"list_resources", "read_resource", "list_prompts", "get_prompt"}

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

// argumentSummary returns " (name=value, …)" for a call's title, or nothing.
func argumentSummary(input json.RawMessage) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(input, &arguments) // then the call fails, and says why
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := string(arguments[name])
		_ = json.Unmarshal(arguments[name], &value) // a string goes without its quotes
		if redact.Sensitive(name) {
			value = "…"
		}
		pairs = append(pairs, name+"="+value)
	}
	if pairs == nil {
		return ""
	}
	// Redact before truncating: a secret that was cut in two would not be found.
	text := redact.String(strings.Join(pairs, ", "))
	return " (" + fold.Title(strings.ReplaceAll(text, "\n", " ")) + ")"
}
