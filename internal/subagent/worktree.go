package subagent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// checkWorktree says why a session cannot give a subagent a worktree now.
func (s *Subagents) checkWorktree() error {
	if s.parent.Scope.ReadOnly() {
		return consent.ErrReadOnly
	}
	if s.parent.Scope.Grants.Mode() == permission.ModePlan {
		return errors.New("the session is in plan mode, in which a subagent changes nothing; call again without worktree")
	}
	_, err := worktree.Top(s.parent.Scope.Dir)
	return adviseNoWorktree(err)
}

func (s *Subagents) parentIsReadOnly() bool { return s.parent.Policy().Mode == permission.ModePlan }

// adviseNoWorktree tells the model how to go on if there can be no worktree.
func adviseNoWorktree(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; call again without worktree", err)
}

// planWorktree chooses a place outside the project, where its tools would find a second
// copy of each file, and outside the session's folder, which goes when that is deleted.
func (s *Subagents) planWorktree(ctx context.Context, call string) (worktree.Tree, error) {
	home := filepath.Join(s.parent.Scope.Dirs.State, "worktrees")
	tree, err := worktree.Prepare(ctx, s.parent.Scope.Dir, home, call, s.parent.Policy().Private)
	return tree, adviseNoWorktree(err)
}

// leaveWorktree puts a subagent's work on its branch, and adds that to how its call ended.
func (s *Subagents) leaveWorktree(ctx context.Context, a assignment, edited []string, result tool.Result, err error) (tool.Result, error) {
	if err != nil && isDetached(ctx) {
		return result, err // the next belay goes on in it
	}
	work := worktree.Work{Subject: a.Subject, Edited: edited, Private: s.parent.Policy().Private}
	outcome, finishErr := a.Worktree.Finish(context.WithoutCancel(ctx), work)
	debug.FreeOSMemory() // git's listings of a large project take more than all else
	text := outcome.String()
	if finishErr != nil {
		text = fmt.Sprintf("The subagent's work stays in the worktree %s, since it could not be put on the branch %s: %v", a.Worktree.Root, a.Worktree.Branch, finishErr)
	}
	if ctx.Err() != nil && !isDetached(ctx) { // the call has its result already
		text = "A subagent was cancelled. " + text
		s.parent.Journal.Record(session.Notice{Level: session.LevelInfo, Text: text}, session.Remark{Text: text})
		return tool.Result{}, ctx.Err()
	}
	if err != nil {
		result = calls.Failure(err)
	}
	return tool.Result{Content: session.Plain(session.TextOf(result.Content) + "\n\n" + text), IsError: result.IsError || finishErr != nil}, nil
}

func isDetached(ctx context.Context) bool { return errors.Is(context.Cause(ctx), tool.ErrDetached) }

// describeWorktree returns nothing for a session that has none.
func describeWorktree(policy permission.Policy, isSubagent bool) string {
	w, ok := policy.Worktree()
	if !ok {
		return ""
	}
	text := fmt.Sprintf("You work in %s, a git worktree with a copy of the files of %s. "+
		"It lacks secrets and ignored files, except those that .worktreeinclude names. Where your job names a path there, use the same path here. "+
		"Install nothing into that checkout's virtualenv or node_modules, nor this folder into a shared Python: make your own here. ", w.Root, w.Origin)
	if !isSubagent {
		return text + "Stay on this branch: belay commits your changes to it when the user merges them."
	}
	return text + "MCP servers and jobs work on your parent's files, not on these. Stay on this branch: belay commits your changes to it when you end. " +
		"Results that git ignores stay in this folder, and your parent is told where; dependencies and caches are removed."
}
