// Package chat owns the terminal interface of `belay chat`. What is
// finished is printed into the scrollback, and only the last few rows are redrawn.
package chat

import (
	"context"
	"fmt"
	"iter"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/session"
)

// Sessions is what a chat needs beyond the session that it has open.
type Sessions interface {
	// Open opens a session in a host.
	Open(context.Context, client.Options) (*client.Session, error)
	// Folders returns those of a stored session.
	Folders(ctx context.Context, id string) (Folders, error)
	// Rename gives a session a title, and returns that as it is stored.
	Rename(ctx context.Context, id, title string) (string, error)
	// Recent returns the newest sessions: those of dir, and then those of other folders.
	Recent(ctx context.Context, dir string) ([]session.Info, error)
	// Files gives the absolute paths of the files below dir that are not ignored.
	Files(ctx context.Context, dir string) (iter.Seq[string], error)
}

// Folders say where a session is.
type Folders struct {
	// Project is the session's folder. Work is the same, or its match in the session's worktree.
	Project, Work string
}

// A Start says what a chat does first.
type Start struct {
	// Prompt is sent as if it had been typed, unless it is empty.
	Prompt string
	// Pick opens the list of recent sessions.
	Pick bool
}

// An Outcome says how a chat has left its session.
type Outcome struct {
	// Working is set if a turn or a task goes on, and Waiting if it needs an answer.
	Working, Waiting bool
}

// Farewell says what becomes of the session, and how to come back to it.
func (o Outcome) Farewell(id string) string {
	state := "The session is saved."
	switch {
	case o.Waiting:
		state = "The session waits for your answer."
	case o.Working:
		state = "The work goes on."
	}
	return state + " To come back: belay chat " + id
}

// A Chat is a conversation in one session at a time.
type Chat struct {
	sessions Sessions
	link     *link
}

// Open opens a chat's first session. The caller must leave [Chat.Session] in the end.
func Open(ctx context.Context, sessions Sessions, opts client.Options) (*Chat, error) {
	first, err := openLink(ctx, sessions, opts)
	if err != nil {
		return nil, err
	}
	return &Chat{sessions, first}, nil
}

// Session returns the one that the chat has open. [Chat.Run] may replace it, and then leaves the earlier one.
func (c *Chat) Session() *client.Session { return c.link.Session }

// Run holds the conversation on stdin and stdout until the user leaves, the session
// is lost or ctx ends. A loss is [client.ErrReplaced] or [client.ErrHostEnded].
func (c *Chat) Run(ctx context.Context, start Start) (Outcome, error) {
	running, stop := context.WithCancel(ctx) // which ends each of Bubble Tea's commands
	defer stop()
	m := newModel(running, c.sessions, c.link)
	if start.Pick {
		m.pickSession()
	}
	if isShellLine(start.Prompt) { // an argument may be a script's text, and only what is typed runs as a command
		start.Prompt = " " + start.Prompt
	}
	m.submit(start.Prompt)
	_, err := tea.NewProgram(m, tea.WithContext(running), tea.WithoutSignalHandler(), tea.WithEnvironment(terminalEnviron())).Run()
	c.link = m.link
	if err != nil {
		return m.outcome(), fmt.Errorf("use the terminal: %w", err)
	}
	return m.outcome(), m.lossErr
}
