package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/words"
	"github.com/belay/belay/session"
)

// An expansion is a slash command that stands for a prompt.
type expansion struct {
	Command
	expand func(ctx context.Context, args string) ([]session.Part, error)
}

// expandTimeout is short, since the session's next request waits for it.
const expandTimeout = 30 * time.Second

func (s *Session) expansions() []expansion {
	var (
		all      []expansion
		commands []project.Command
	)
	s.locked(func() { commands = s.files.Commands })
	for _, c := range commands {
		all = append(all, expansion{Command{c.Name, c.Description, c.Hint}, func(_ context.Context, text string) ([]session.Part, error) {
			args := words.Split(text)
			prompt := c.Expand(args)
			if len(args) < c.Needs || strings.TrimSpace(prompt) == "" {
				return nil, fmt.Errorf("too few arguments; usage: /%s %s", c.Name, c.Hint)
			}
			return session.Plain(prompt), nil
		}})
	}
	for _, p := range s.servers.Prompts() {
		all = append(all, expansion{Command{p.Name, p.Description, p.Hint()}, func(ctx context.Context, args string) ([]session.Part, error) {
			return p.Get(ctx, promptCall{onlooker{newCallID(), make(chan session.Progress, 1)}}, words.Split(args))
		}})
	}
	return all
}

// A promptCall declines questions: there is no tool call to show them on.
type promptCall struct{ onlooker }

func (promptCall) Ask(context.Context, session.Question) (session.Answer, error) {
	return session.Answer{Verdict: session.Declined}, nil
}

// expand returns the prompt that content stands for, or else the command that
// answers it: one of belay's own, or one that says why it cannot be expanded.
func (s *Session) expand(ctx context.Context, content []session.Part) (session.Prompt, *invocation) {
	text := strings.TrimSpace(session.TextOf(content))
	if first := content[0]; s.parent != nil || first.Type != session.TextPart || !strings.HasPrefix(strings.TrimSpace(first.Text), "/") {
		return session.Prompt{Content: content}, nil
	}
	name, args := firstWord(text[1:])
	var commands []builtinCommand
	s.locked(func() { commands = s.ownCommands() })
	if i := slices.IndexFunc(commands, func(c builtinCommand) bool { return c.Name == name }); i >= 0 {
		return session.Prompt{}, &invocation{commands[i], text, args}
	}
	ctx, cancel := context.WithTimeout(ctx, expandTimeout)
	defer cancel()
	s.locked(func() { s.expanding[&cancel] = true })
	defer s.locked(func() { delete(s.expanding, &cancel) })
	if strings.Contains(name, "__") {
		s.servers.Start()
		s.servers.Await(ctx)
	}
	all := s.expansions()
	i := slices.IndexFunc(all, func(e expansion) bool { return e.Name == name })
	if i < 0 { // it may well be a path
		return session.Prompt{Content: content}, nil
	}
	_, args = firstWord(strings.TrimSpace(withMentions(content))[1:])
	expanded, err := all[i].expand(ctx, args)
	if err != nil {
		fail := func(_ *Session, t *Turn, _ string) (string, error) {
			if errors.Is(err, context.Canceled) {
				t.cancel()
			}
			return "", err
		}
		return session.Prompt{}, &invocation{builtinCommand{Command: all[i].Command, run: fail}, text, args}
	}
	attachments := slices.DeleteFunc(slices.Clone(content), func(p session.Part) bool { return p.Type == session.TextPart })
	return session.Prompt{Content: append(expanded, attachments...), Typed: text}, nil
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
