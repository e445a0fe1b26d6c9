package scope

import (
	"slices"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// A parent is a session, and its call that a subagent works for.
type parent struct {
	journal *journal.Journal
	call    string
	Restrictions
}

// Restrictions are the ways in which a subagent may do less than its parent.
type Restrictions struct {
	Tools project.ToolFilter
	// ReadOnly is set if it may change nothing, whatever the mode.
	ReadOnly bool
	// Worktree is zero for one that works in its parent's files.
	Worktree permission.Worktree
}

func (r Restrictions) hasWorktree() bool { return r.Worktree.Root != "" }

// Child returns the scope of a subagent that works in dir, for a call in the
// journal of this scope's session.
func (s *Scope) Child(dir string, j *journal.Journal, call string, restrictions Restrictions) *Scope {
	child := *s
	child.Dir, child.parents = dir, append(slices.Clip(s.parents), parent{j, call, restrictions})
	return &child
}

// Depth is 0 for a user's session, 1 for its subagent, and so on.
func (s *Scope) Depth() int { return len(s.parents) }

// HasTool reports whether the session, and each that it works for, may use a tool.
func (s *Scope) HasTool(name string) bool {
	return !slices.ContainsFunc(s.parents, func(outer parent) bool { return !outer.Tools.Allows(name) })
}

// ChargeParents counts a request of this session in those that it works for.
func (s *Scope) ChargeParents(request session.SideRequest) {
	for _, outer := range s.parents {
		outer.journal.Update(func(tx *journal.Tx) { conversation.CountCost(tx, request) })
	}
}

// NoteChange logs a change to files in the sessions that this one works for too,
// so that /undo there takes it back. A change to a worktree's file is not passed on.
// A worktree's checkpoint is, because it holds only git's objects, which are shared.
func (s *Scope) NoteChange(event session.Event) {
	sharesFiles := true
	for _, outer := range slices.Backward(s.parents) {
		sharesFiles = sharesFiles && !outer.hasWorktree()
		// The session's own copy is on disk, should a commit fail.
		switch change := event.(type) {
		case session.FileChanged:
			change.Call = outer.call
			if sharesFiles {
				_ = outer.journal.Commit(change)
			}
		case session.Checkpoint:
			if change.Call, change.Whole = outer.call, false; change.Name != "" || change.Unguarded {
				_ = outer.journal.Commit(change)
			}
		}
	}
}
