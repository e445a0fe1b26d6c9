package subagent

import (
	"encoding/json"
	"fmt"

	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
)

// An assignment is how a subagent differs from its parent. It is the detail of its
// handle, so a restart finds it as it was.
type assignment struct {
	Role     role           `json:"role,omitzero"`
	Worktree *worktree.Tree `json:"worktree,omitempty"`
	// Subject is that of the commit which ends the work in a worktree.
	Subject string `json:"subject,omitempty"`
}

func (a assignment) restrictions() scope.Restrictions {
	restrictions := scope.Restrictions{Tools: a.Role.Tools, ReadOnly: a.Role.ReadOnly}
	if a.Worktree != nil {
		restrictions.Worktree = permission.Worktree{Root: a.Worktree.Root, Origin: a.Worktree.Origin}
	}
	return restrictions
}

// location is empty for a subagent without a worktree.
func (a assignment) location() string {
	if a.Worktree == nil {
		return ""
	}
	return a.Worktree.Whereabouts()
}

func assignmentOf(h session.Handle) (a assignment, err error) {
	if len(h.Detail) == 0 { // the first release stored none
		return a, nil
	}
	if err := json.Unmarshal(h.Detail, &a); err != nil {
		return a, fmt.Errorf("the subagent's handle is damaged: %w", err)
	}
	return a, nil
}

// Location says where the work of a subagent with a worktree is. For any other, it is empty.
func Location(h session.Handle) string {
	a, _ := assignmentOf(h) // its call reports a handle that is damaged
	return a.location()
}
