// Package undo owns every change that a session makes to a file, by whatever tool, and
// what is needed to revert it.
//
// An edit's old content is in the session's log before the file is written. What a command
// replaces is kept by package checkpoint. Both become transitions, which an undo takes back. It
// first keeps a copy of all that it replaces, so that a redo can take the undo back.
package undo

import (
	"context"

	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// An Editor holds text that may not be on disk yet. Either function may be nil.
// Both fail with [io/fs.ErrNotExist] for a file that the editor does not have.
type Editor struct {
	Read  func(ctx context.Context, path string) (string, error)
	Write func(ctx context.Context, path, text string) error
}

// Options describe a session.
type Options struct {
	// State is belay's state folder.
	State   string
	Session string
	// Folders returns the session's folders, without links. The first is its own.
	Folders func() []string
	Editor  func() Editor
	// Commit puts an event on disk, in the session's log and in those of the sessions that it works for.
	Commit func(session.Event) error
	// Warn tells the user of something, unless it has done so before.
	Warn func(text string)
	// Parent is set for a subagent. InWorktree is set too if its files are a copy of the user's.
	Parent     *Project
	InWorktree bool
}

// A Project is a session's files. Each part is safe for concurrent use.
type Project struct {
	Documents *Documents
	Edits     *Edits
	Commands  *Commands
	Undoer    *Undoer
}

// New wires the parts together. It reads nothing yet.
func New(opts Options) *Project {
	docs := &Documents{folders: opts.Folders, editor: opts.Editor, buffers: new(buffers)}
	if !opts.InWorktree {
		docs.unseen = newUnseenEdits(opts.State)
	}
	commands := &Commands{docs: docs, commit: opts.Commit, warn: opts.Warn, historyOnly: opts.InWorktree}
	if opts.Parent == nil {
		commands.session = opts.Session
		commands.tracker = checkpoint.New(checkpoint.Options{State: opts.State, Session: opts.Session, Folders: opts.Folders, Warn: opts.Warn})
	} else { // their commands and edits may overlap, and they have one editor
		commands.session, commands.tracker, commands.isShared = opts.Parent.Commands.session, opts.Parent.Commands.tracker, true
		docs.buffers = opts.Parent.Documents.buffers
	}
	return &Project{
		Documents: docs,
		Edits:     &Edits{docs: docs, tracker: commands.tracker, commit: opts.Commit},
		Commands:  commands,
		Undoer:    &Undoer{docs: docs, tracker: commands.tracker, state: opts.State, session: opts.Session},
	}
}

// Sweep removes what only deleted sessions needed.
func Sweep(ctx context.Context, state string) { checkpoint.Sweep(ctx, state) }
