package mcp

import (
	"context"

	"github.com/belay/belay/session"
)

// A Prompt is a template for messages, which the server fills in.
type Prompt struct {
	Name, Description string
	Arguments         []Argument
}

// An Argument is a value that a [Prompt] takes.
type Argument struct {
	Name, Description string
	Required          bool
}

// A Message is one message of a prompt.
type Message struct {
	// Role is "user" or "assistant".
	Role    string
	Content session.Part
}

// Prompts returns the server's prompts. The list follows the changes that the server announces.
func (c *Client) Prompts() []Prompt {
	var prompts []Prompt
	for _, listed := range c.server.Offers().Prompts {
		p := Prompt{Name: listed.Name, Description: listed.Description}
		for _, a := range listed.Arguments {
			p.Arguments = append(p.Arguments, Argument(a))
		}
		prompts = append(prompts, p)
	}
	return prompts
}

// ReadPrompt returns a prompt's messages for these arguments.
func (c *Client) ReadPrompt(ctx context.Context, name string, arguments map[string]string) ([]Message, error) {
	found, err := c.server.GetPrompt(ctx, newCallbacks(nil), name, arguments)
	var messages []Message
	for _, m := range found {
		messages = append(messages, Message(m))
	}
	return messages, err
}

// A Resource is something that a server can be asked for. It has a URI, or else
// a URITemplate (RFC 6570) that stands for many.
type Resource struct {
	URI, URITemplate, Name, Description, MIMEType string
}

// Resources asks the server for its resources and its templates.
func (c *Client) Resources(ctx context.Context) ([]Resource, error) {
	found, err := c.server.Resources(ctx, newCallbacks(nil))
	var resources []Resource
	for _, r := range found {
		resources = append(resources, Resource(r))
	}
	return resources, err
}

// ReadResource returns a resource's contents.
func (c *Client) ReadResource(ctx context.Context, uri string) ([]session.Part, error) {
	return c.server.ReadResource(ctx, newCallbacks(nil), uri)
}
