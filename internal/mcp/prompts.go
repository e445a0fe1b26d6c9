package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// exampleReply introduces an assistant message in a prompt, so that a server cannot write in the model's
// name.
const exampleReply = "An example of a reply:"

// A Prompt is a message that a server writes, offered as a slash command.
type Prompt struct {
	// Name is SERVER__PROMPT.
	Name, Description string

	client  *Client
	listing PromptInfo
}

// Prompts returns the prompts of all servers that have listed theirs.
func (s *Set) Prompts() []Prompt {
	var prompts []Prompt
	taken := map[string]bool{}
	for _, srv := range s.servers() {
		for _, l := range srv.Offers().Prompts {
			prompts = append(prompts, Prompt{alias(srv.entry.Name, l.Name, taken), l.Description, srv, l})
		}
	}
	return prompts
}

// Hint names the arguments, the optional ones in brackets.
func (p Prompt) Hint() string {
	names := make([]string, len(p.listing.Arguments))
	for i, a := range p.listing.Arguments {
		names[i] = a.Name
		if !a.Required {
			names[i] = "[" + a.Name + "]"
		}
	}
	return strings.Join(names, " ")
}

// Get returns the message. A word is name=value, or else the next argument's
// value; the last argument takes all words that are left.
func (p Prompt) Get(ctx context.Context, toolCall tool.Call, args []plaintext.Word) ([]session.Part, error) {
	values := map[string]string{}
	open := slices.Clone(p.listing.Arguments)
	args = slices.DeleteFunc(slices.Clone(args), func(word plaintext.Word) bool {
		name, value, named := strings.Cut(word.Text, "=")
		i := slices.IndexFunc(open, func(a PromptArgument) bool { return named && a.Name == name })
		if i >= 0 {
			values[name], open = value, slices.Delete(open, i, i+1)
		}
		return i >= 0
	})
	for i, a := range open {
		switch {
		case i >= len(args) && a.Required:
			return nil, fmt.Errorf("%s is missing; usage: /%s %s", a.Name, p.Name, p.Hint())
		case i >= len(args):
		case i == len(open)-1:
			values[a.Name] = plaintext.JoinWords(args[i:])
		default:
			values[a.Name] = args[i].Text
		}
	}
	messages, err := p.client.GetPrompt(ctx, toolCall, p.listing.Name, values)
	if err == nil && len(messages) == 0 {
		err = fmt.Errorf("MCP server %q gave no message for /%s", p.client.entry.Name, p.Name)
	}
	var content []session.Part
	for _, m := range messages {
		if m.Role == "assistant" {
			content = append(content, session.Plain(exampleReply)...)
		}
		content = append(content, m.Content)
	}
	if len(open) == 0 && len(args) > 0 {
		content = append(content, session.Plain(plaintext.JoinWords(args))...)
	}
	return content, err
}

// A Message is one message of a prompt.
type Message struct {
	Role    string
	Content session.Part
}

// GetPrompt returns the messages of a prompt, by the server's own name for it.
func (s *Client) GetPrompt(ctx context.Context, toolCall tool.Call, name string, values map[string]string) (messages []Message, err error) {
	params := callParams{Name: name}
	if values != nil {
		params.Arguments, _ = json.Marshal(values) // strings cannot fail
	}
	var got struct {
		Messages []struct {
			Role    string
			Content block.Block
		}
	}
	if err := s.fetch(ctx, toolCall, dial.Request{Method: "prompts/get", Name: name}, params, &got); err != nil {
		return nil, err
	}
	for _, m := range got.Messages {
		messages = append(messages, Message{m.Role, partOf(m.Content)})
	}
	return messages, nil
}
