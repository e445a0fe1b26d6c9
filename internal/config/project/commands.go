package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
)

// A Command is a slash command that stands for a prompt.
type Command struct {
	Entry
	Hint string
	// ReadOnly is set if its turn may change nothing.
	ReadOnly bool
	Template
	// claude, if set, is used instead of Template.
	claude *claudeTemplate
}

// An Invocation is one use of a command.
type Invocation struct {
	// Arguments are as they were typed.
	Arguments string
	// Dir and Session are the session's folder and ID.
	Dir, Session string
}

// A Segment is a part of a prompt: text, or else a shell command whose output is inserted there.
type Segment struct{ Text, Shell string }

// Prompt returns what the command stands for.
func (c Command) Prompt(in Invocation) ([]Segment, error) {
	args := plaintext.SplitWords(in.Arguments)
	prompt := []Segment{{Text: c.Expand(args)}}
	if c.claude != nil {
		var err error
		if prompt, err = c.claude.expand(in); err != nil {
			return nil, err
		}
	}
	if len(args) < c.Needs || len(prompt) == 1 && strings.TrimSpace(prompt[0].Text) == "" {
		return nil, fmt.Errorf("too few arguments; usage: /%s %s", c.Name, c.Hint)
	}
	return prompt, nil
}

// SlashCommands returns the commands and the skills that the user can call. A command wins over a skill of
// its name, unless the command is built in.
func (f Files) SlashCommands() []Command {
	all := slices.Clone(f.Commands)
	for _, skill := range f.Skills {
		if skill.command == nil {
			continue
		}
		switch i := slices.IndexFunc(all, func(c Command) bool { return c.Name == skill.command.Name }); {
		case i < 0:
			all = append(all, *skill.command)
		case all[i].Path == "" || all[i].claude != nil: // in Claude Code the skill wins
			all[i] = *skill.command
		}
	}
	return all
}

var shippedCommands = sync.OnceValue(func() []Command { return shipped("commands", newCommand) })

func (l *loader) commands(dir string) {
	for _, file := range l.entries(dir) {
		if isMarkdown(file) {
			l.command(withoutExtension(file), filepath.Join(dir, file), newCommand)
		}
	}
}

// claudeCommands names git/push.md "git:push".
func (l *loader) claudeCommands(dir string) {
	for _, file := range l.pagesBelow(dir) {
		name := strings.ReplaceAll(withoutExtension(file), string(filepath.Separator), ":")
		l.command(name, filepath.Join(dir, file), newClaudeCommand)
	}
}

func (l *loader) command(name, path string, build builder[Command]) {
	head, body, err := l.page(path)
	if err == nil && body == "" {
		err = fmt.Errorf("%s is left out: it has no text", path)
	}
	var c Command
	if err == nil {
		c, err = build(name, path, head, body)
	}
	l.noteIgnored(path, head, ignoredInCommands)
	c.InProject = l.root != ""
	gather(l, &l.Commands, l.last.Commands, path, c, err)
}

// commandHead returns a command without its text.
func commandHead(name, path string, head frontMatter, body string) Command {
	return Command{
		Entry:    Entry{Name: oneWord(name), Description: cmp.Or(head.Description, firstLine(body)), Path: path},
		Hint:     head.Hint,
		ReadOnly: head.ReadOnly != "" && !isNo(head.ReadOnly), // a typo must not grant more access
	}
}

func newCommand(name, path string, head frontMatter, body string) (Command, error) {
	c := commandHead(name, path, head, body)
	c.Template = Parse(body)
	c.Hint = cmp.Or(c.Hint, c.Template.Hint())
	return c, nil
}

func newClaudeCommand(name, path string, head frontMatter, body string) (Command, error) {
	c := commandHead(name, path, head, body)
	c.claude = &claudeTemplate{text: body, dir: filepath.Dir(path), names: argumentName().FindAllString(head.Arguments, -1)}
	c.Hint = cmp.Or(c.Hint, "[...]")
	return c, nil
}

func firstLine(body string) string {
	const most = 300
	line, _, _ := strings.Cut(body, "\n")
	return plaintext.Line(strings.TrimLeft(line, "# "), most)
}
