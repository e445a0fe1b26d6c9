package command

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
)

// An expansion is a slash command that stands for a prompt.
type expansion struct {
	session.SlashCommand
	expand func(ctx context.Context, args string) (turns.Message, error)
}

// expandTimeout is short, since the session's next request waits for it.
const expandTimeout = 30 * time.Second

func expansions(s *Session) (all []expansion) {
	for _, c := range s.Scope.Env.Current().Files.SlashCommands() {
		all = append(all, expansion{session.SlashCommand{Name: c.Name, Description: c.Description, Hint: c.Hint}, func(_ context.Context, args string) (turns.Message, error) {
			return fromFile(c, project.Invocation{Arguments: args, Dir: s.Scope.Dir, Session: s.ID})
		}})
	}
	for _, p := range s.Scope.Servers.Prompts() {
		all = append(all, expansion{session.SlashCommand{Name: p.Name, Description: p.Description, Hint: p.Hint()}, func(ctx context.Context, args string) (turns.Message, error) {
			content, err := p.Get(ctx, promptCall{id: calls.NewID()}, plaintext.SplitWords(args))
			return turns.Message{Prompt: session.Prompt{Content: content}}, err
		}})
	}
	return all
}

// find returns the expansion of this name, or else the only one that has it in a
// subfolder, as "git:push" has "push".
func find(all []expansion, name string) (expansion, bool) {
	if i := slices.IndexFunc(all, func(x expansion) bool { return x.Name == name }); i >= 0 {
		return all[i], true
	}
	all = slices.DeleteFunc(all, func(x expansion) bool { return !strings.HasSuffix(x.Name, ":"+name) })
	if len(all) != 1 {
		return expansion{}, false
	}
	return all[0], true
}

// A promptCall declines questions: there is no tool call to show them on.
type promptCall struct {
	typed.NoSession
	id string
}

func (c promptCall) ID() string { return c.id }

func (promptCall) Report(session.Progress) {}

func (promptCall) Ask(context.Context, session.Question) (session.Answer, error) {
	return session.Answer{Verdict: session.Declined}, nil
}

// Parse returns the prompt that content stands for, or else the command that answers
// it: one of belay's own, or one that says why it is unknown or cannot be expanded.
func Parse(ctx context.Context, s *Session, content []session.Part) turns.Message {
	plain := turns.Message{Prompt: session.Prompt{Content: content}}
	if first := content[0]; first.Type != session.TextPart || !strings.HasPrefix(strings.TrimSpace(first.Text), "/") {
		return plain
	}
	text := strings.TrimSpace(session.TextOf(content))
	name, args := firstWord(text[1:])
	for _, c := range activeBuiltins(s) {
		if c.name == name && name == goalName {
			return parseGoal(s, c, content)
		}
		if c.name == name {
			return turns.Message{Command: c.invoke(s, text, args)}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, expandTimeout)
	defer cancel()
	if strings.Contains(name, "__") {
		s.Scope.Servers.Start()
		s.Scope.Servers.Await(ctx)
	}
	x, ok := find(expansions(s), name)
	if !ok && frontend.MeantCommand(text, s.Scope.Dir) == "" {
		return plain
	}
	if !ok {
		return turns.Message{Command: unknown(s, name, strings.TrimSpace(fold.AsTyped(content)))}
	}
	_, args = firstWord(strings.TrimSpace(withMentions(content))[1:])
	m, err := x.expand(ctx, args)
	if err != nil {
		return turns.Message{Command: x.failure(s, text, err)}
	}
	attachments := slices.DeleteFunc(slices.Clone(content), func(p session.Part) bool { return p.Type == session.TextPart })
	m.Prompt.Content, m.Prompt.Typed = append(m.Prompt.Content, attachments...), strings.TrimSpace(fold.AsTyped(content))
	if m.TurnSetup != nil {
		m.TurnSetup.IfBusy = *x.failure(s, text, errTurnOpen)
	}
	return m
}

// unknown returns the command that answers a name which is none. It logs the text, so that the user has it still.
func unknown(s *Session, name, text string) *turns.Command {
	var names []string
	for _, c := range List(s) {
		names = append(names, c.Name)
	}
	x := expansion{SlashCommand: session.SlashCommand{Name: name}}
	return x.failure(s, text, errors.New(frontend.UnknownCommand(name, names)))
}

// failure returns the command that says why the expansion does not reach the model.
func (x expansion) failure(s *Session, text string, err error) *turns.Command {
	fail := func(_ *Session, t *turns.Turn, _ string) (string, error) {
		if errors.Is(err, context.Canceled) {
			t.Cancel()
		}
		return "", err
	}
	return builtinCommand{name: x.Name, run: fail}.invoke(s, text, "")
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
			if file, ok := block.ParseFileURI(name); ok {
				name = file.Path
			}
			pieces = append(pieces, `"`+escape.Replace(name)+`"`)
		}
	}
	return strings.Join(pieces, " ")
}
