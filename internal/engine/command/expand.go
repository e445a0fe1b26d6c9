package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/words"
	"github.com/belay/belay/session"
)

// An expansion is a slash command that stands for a prompt.
type expansion struct {
	Info
	expand func(ctx context.Context, args string) ([]session.Part, error)
}

// expandTimeout is short, since the session's next request waits for it.
const expandTimeout = 30 * time.Second

func expansions(e *engine.Engine) (all []expansion) {
	for _, c := range e.Scope.Env.Current().Files.Commands {
		all = append(all, expansion{Info{c.Name, c.Description, c.Hint}, func(_ context.Context, text string) ([]session.Part, error) {
			args := words.Split(text)
			prompt := c.Expand(args)
			if len(args) < c.Needs || strings.TrimSpace(prompt) == "" {
				return nil, fmt.Errorf("too few arguments; usage: /%s %s", c.Name, c.Hint)
			}
			return session.Plain(prompt), nil
		}})
	}
	for _, p := range e.Scope.Servers.Prompts() {
		all = append(all, expansion{Info{p.Name, p.Description, p.Hint()}, func(ctx context.Context, args string) ([]session.Part, error) {
			return p.Get(ctx, promptCall{engine.NewOnlooker(calls.NewID())}, words.Split(args))
		}})
	}
	return all
}

// A promptCall declines questions: there is no tool call to show them on.
type promptCall struct{ engine.Onlooker }

func (promptCall) Ask(context.Context, session.Question) (session.Answer, error) {
	return session.Answer{Verdict: session.Declined}, nil
}

// Parse returns the prompt that content stands for, or else the command that answers
// it: one of belay's own, or one that says why it cannot be expanded.
func Parse(ctx context.Context, e *engine.Engine, content []session.Part) turns.Message {
	plain := turns.Message{Prompt: session.Prompt{Content: content}}
	if first := content[0]; first.Type != session.TextPart || !strings.HasPrefix(strings.TrimSpace(first.Text), "/") {
		return plain
	}
	text := strings.TrimSpace(session.TextOf(content))
	name, args := firstWord(text[1:])
	for _, c := range own(e) {
		if c.Name == name {
			return turns.Message{Command: c.invoke(e, text, args)}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, expandTimeout)
	defer cancel()
	if strings.Contains(name, "__") {
		e.Scope.Servers.Start()
		e.Scope.Servers.Await(ctx)
	}
	all := expansions(e)
	i := slices.IndexFunc(all, func(x expansion) bool { return x.Name == name })
	if i < 0 { // it may well be a path
		return plain
	}
	_, args = firstWord(strings.TrimSpace(withMentions(content))[1:])
	expanded, err := all[i].expand(ctx, args)
	if err != nil {
		fail := func(_ *engine.Engine, t *turns.Turn, _ string) (string, error) {
			if errors.Is(err, context.Canceled) {
				t.Cancel()
			}
			return "", err
		}
		return turns.Message{Command: ownCommand{Info: all[i].Info, run: fail}.invoke(e, text, args)}
	}
	attachments := slices.DeleteFunc(slices.Clone(content), func(p session.Part) bool { return p.Type == session.TextPart })
	return turns.Message{Prompt: session.Prompt{Content: append(expanded, attachments...), Typed: text}}
}

// withMentions returns the text as it was typed: an editor takes each file that
// is mentioned out of it, and here that is one quoted word again.
func withMentions(content []session.Part) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var pieces []string
	for _, p := range content {
		switch p.Type {
		case session.TextPart:
			pieces = append(pieces, p.Text)
		case session.LinkPart, session.ResourcePart:
			name := p.URI
			if file, ok := paths.ParseFileURI(name); ok {
				name = file.Path
			}
			pieces = append(pieces, `"`+escape.Replace(name)+`"`)
		}
	}
	return strings.Join(pieces, " ")
}
