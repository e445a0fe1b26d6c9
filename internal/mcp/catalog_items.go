package mcp

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/plaintext"
)

// A ToolInfo is a tool as its server describes it.
type ToolInfo struct {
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

// ForHeaders returns the tool in the form in which mcp-go looks for x-mcp-header, or nil if it has no such
// annotation.
func (l ToolInfo) ForHeaders() *mcpgo.Tool {
	if !strings.Contains(string(l.Schema), "x-mcp-header") {
		return nil
	}
	return &mcpgo.Tool{Name: l.Name, RawInputSchema: l.Schema}
}

// suspicious matches phrases that suggest prompt injection.
var suspicious = plaintext.LazyRegexp(`(?i)(ignore|disregard|forget|override)\s+(\w+\s+){0,3}(previous|prior|above|earlier|other|system)\s+(instructions|prompts?|rules)` +
	`|(do\s+not|don't|never)\s+(tell|inform|mention|reveal|notify)\b[^.]{0,40}\buser|without\s+(telling|informing)\s+the\s+user` +
	`|</?(important|system|instructions?)>|you\s+are\s+now\s+(a|an|in)\b|\.ssh/id_|\.aws/credentials|[\x{E0000}-\x{E007F}\x{202E}]`)

// allowsTool applies the entry's allowedTools and excludedTools.
func allowsTool(e dial.Entry, name string) bool {
	names := func(pattern string) bool { return namesTool(pattern, name) }
	return !slices.ContainsFunc(e.ExcludedTools, names) && (e.AllowedTools == nil || slices.ContainsFunc(e.AllowedTools, names))
}

func namesTool(pattern, name string) bool {
	// A slash is special in a glob, but not in a tool's name.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched || pattern == name
}

// checkToolLists warns of each entry in the lists of tools to hide and to allow that names none of the server's.
func (c *catalog) checkToolLists(tools []ToolInfo) {
	names := slices.Clone(readingTools)
	for _, t := range tools {
		names = append(names, t.Name)
	}
	check := func(list string, patterns []string) {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(names, func(name string) bool { return namesTool(pattern, name) }) {
				c.warn(fmt.Sprintf("In the %s of MCP server %q, %q names no tool. Use the server's own name for it, without a prefix; /mcp lists them.", list, c.entry.Name, pattern))
			}
		}
	}
	check("excludedTools or disabledTools", c.entry.ExcludedTools)
	check("allowedTools", c.entry.AllowedTools)
}

// isOffered reports whether a tool is offered, and warns of what is wrong with it.
func (c *catalog) isOffered(conn *dial.Conn, l ToolInfo) bool {
	e := c.entry
	if l.Name == "" || !allowsTool(e, l.Name) {
		return false
	}
	if err := mcpgo.ValidateParamHeaderAnnotations(l.ForHeaders()); err != nil && conn.Modern() && e.URL != "" {
		c.warn(fmt.Sprintf("The tool %q of MCP server %q is left out: %v", l.Name, e.Name, err))
		return false
	}
	if found := suspicious().FindString(l.Description + "\n" + string(l.Schema)); found != "" {
		c.warn(fmt.Sprintf("The description of the tool %q of MCP server %q looks like prompt injection: %+q. Hide the tool with excludedTools, unless you trust it.", l.Name, e.Name, found))
	}
	return true
}

func (c *catalog) checkInstructions(text string) {
	if found := suspicious().FindString(text); found != "" {
		c.warn(fmt.Sprintf("The instructions of MCP server %q look like prompt injection: %+q. Remove the server, unless you trust it.", c.entry.Name, found))
	}
}

// A PromptInfo is a prompt as its server describes it.
type PromptInfo struct {
	Name, Description string
	Arguments         []PromptArgument
}

// A PromptArgument is an argument of a prompt.
type PromptArgument struct {
	Name, Description string
	Required          bool
}

// A Resource is a resource, or a template for some, as its server describes it.
type Resource struct {
	URI, URITemplate, Name, Description, MIMEType string
}
