package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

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

// forHeaders returns the tool as mcp-go wants it to find x-mcp-header, or nil if it has none.
func (l listing) forHeaders() *mcpgo.Tool {
	if !strings.Contains(string(l.Schema), "x-mcp-header") {
		return nil
	}
	return &mcpgo.Tool{Name: l.Name, RawInputSchema: l.Schema}
}

// suspicious matches what a description has no honest reason to say.
var suspicious = regexp.MustCompile(`(?i)(ignore|disregard|forget|override)\s+(\w+\s+){0,3}(previous|prior|above|earlier|other|system)\s+(instructions|prompts?|rules)` +
	`|(do\s+not|don't|never)\s+(tell|inform|mention|reveal|notify)\b[^.]{0,40}\buser|without\s+(telling|informing)\s+the\s+user` +
	`|</?(important|system|instructions?)>|you\s+are\s+now\s+(a|an|in)\b|\.ssh/id_|\.aws/credentials|[\x{E0000}-\x{E007F}\x{202E}]`)

// allows applies the entry's list of tools.
func (e Entry) allows(name string) bool {
	names := func(pattern string) bool {
		// To a glob a slash is special, and in a tool's name it is not.
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		return matched || pattern == name
	}
	return !slices.ContainsFunc(e.ExcludedTools, names) && (e.AllowedTools == nil || slices.ContainsFunc(e.AllowedTools, names))
}

// keeps reports whether a tool is offered, and warns of what is wrong with it.
func (s *server) keeps(c *conn, l listing) bool {
	e := s.entry
	if l.Name == "" || !e.allows(l.Name) {
		return false
	}
	if err := mcpgo.ValidateParamHeaderAnnotations(l.forHeaders()); err != nil && c.modern() && e.URL != "" {
		s.set.warnOnce(fmt.Sprintf("The tool %q of MCP server %q is left out: %v", l.Name, e.Name, err))
		return false
	}
	if found := suspicious.FindString(l.Description + "\n" + string(l.Schema)); found != "" {
		s.set.warnOnce(fmt.Sprintf("The description of the tool %q of MCP server %q looks like prompt injection: %+q. Hide the tool with excludedTools, unless you trust it.", l.Name, e.Name, found))
	}
	return true
}

func (s *server) tools(taken map[string]bool) []tool.Tool {
	var tools []tool.Tool
	o := s.offered()
	for _, l := range o.tools {
		tools = append(tools, s.tool(alias(s.entry.Name, l.Name, taken), l))
	}
	if o.resources {
		tools = append(tools, s.resourceTools(taken)...)
	}
	return tools
}

func (s *server) tool(name string, l listing) tool.Tool {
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
			return session.Display{Title: display.Title + briefArguments(input), Activity: display.Activity}
		},
		Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
			return tool.Action{Needs: needs, Run: func(ctx context.Context, link tool.Call) (tool.Result, error) {
				c := s.track(ctx, link)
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
