package chat

import (
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/client"
)

// This file has the commands that put another session in the place of the open one.

// clearSession starts a session like the open one. If that has a worktree, the new one gets its own,
// since the user has chosen to keep the model out of their files.
func (m *model) clearSession() {
	m.enqueue(func(old *link) stepResult {
		opts := client.Options{Dir: old.folders.Project, Worktree: old.folders.Work != old.folders.Project, Until: old.Until()}
		return m.switchTo(opts, old)
	})
}

func (m *model) forkSession() {
	m.enqueue(func(old *link) stepResult {
		if old.IsUnused() {
			return stepResult{err: errors.New("/fork: this session has no message yet")}
		}
		return m.switchTo(client.Options{ID: old.ID(), Fork: true, Until: old.Until()}, old)
	})
}

func (m *model) resumeSession(id string) {
	m.enqueue(func(old *link) stepResult {
		return m.switchTo(client.Options{ID: id, Replay: true, Until: old.Until()}, nil)
	})
}

// switchTo is a part of a step. The new session takes the options of like, unless that is nil.
// If it cannot be opened, the chat keeps the one that it has.
func (m *model) switchTo(opts client.Options, like *link) stepResult {
	opened, err := openLink(m.ctx, m.sessions, opts)
	if err != nil {
		return stepResult{err: err}
	}
	for _, id := range []string{"model", "effort", "mode"} {
		if like != nil && like.option(id).Value != "" && like.option(id).Value != opened.option(id).Value {
			err = errors.Join(err, opened.SetOption(m.ctx, id, like.option(id).Value))
		}
	}
	return stepResult{err: err, then: func() tea.Cmd { return m.replaceLink(opened, opts.Fork) }}
}

func (m *model) replaceLink(opened *link, isFork bool) tea.Cmd {
	old, meter := m.link, m.transcript.meter
	m.transcript.interrupt()
	if !old.IsUnused() {
		m.out.say(faint, m.outcome().Farewell(old.ID()))
	}
	if typed := m.requests.answer.take(); typed != "" { // it was typed ahead for the new session
		m.message.set(m.message.take() + typed)
	}
	m.out.add(plain, "")
	m.attach(opened)
	if isFork {
		m.transcript.meter = meter
		m.out.say(faint, "This is a copy of the conversation. The files are the same. /rename names it.")
	}
	m.steps = slices.Insert(m.steps, 0, func(*link) stepResult { return stepResult{err: old.Leave()} })
	return opened.follow(m.ctx)
}
