package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/session"
)

// vacate ends the work that is bound to a session's folder, which has gone, and frees
// the session. A subagent would otherwise go on by itself after the move.
func (e *engine) vacate(ctx context.Context) error {
	subagents := map[string]session.Handle{}
	e.journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if c.Handle.Source == subagent.ToolName {
				subagents[c.ID] = c.Handle
			}
		}
	})
	e.turns.Stop(ctx, nil)
	for call, handle := range subagents {
		why := strings.TrimRight("the project's folder has gone. "+subagent.Location(handle), ". ") // no progress may have told that yet
		// A notice says what went wrong in a subagent, and detach fails if the log does.
		_ = e.calls.Cancel(ctx, []string{call}, why)
	}
	if local := journal.Get(e.journal, e.front.Local); local != nil {
		defer local.ShowReplaced()
	}
	return cmp.Or(e.detach(ctx, 0), ctx.Err())
}

// move gives another folder to the session of a journal that no engine has.
func move(j *journal.Journal, dir string) error {
	from := j.Log().Info().Dir
	j.Update(func(tx *journal.Tx) {
		if len(tx.State.Grants) > 0 { // "make test" is another program there
			tx.Record(session.Revoked{Grants: slices.Clone(tx.State.Grants)})
		}
		tx.Record(
			session.Setting{Name: turns.MovedSetting, Value: from},
			session.Remark{Text: fmt.Sprintf("The project's folder %s has gone, and this session now works in %s. "+
				"That may be another project: look before you go on with earlier work.", from, dir)},
		)
	})
	// After the events, so that no crash leaves the session in dir without them.
	j.Log().SetDir(dir)
	return j.Log().Flush()
}

// prepareMove reports whether a session that is resumed from dir has to move there.
// If so, it ends the session's work in the old folder, and frees the session.
func (reg *Registry) prepareMove(ctx context.Context, id, dir string) (moves bool, err error) {
	if dir == "" {
		return false, nil
	}
	info, err := reg.Info(ctx, id)
	if err != nil || !paths.IsGone(info.Dir) {
		return false, err
	}
	if e := reg.live.get(id); e != nil {
		if e.isSubagent() { // Resume refuses it
			return false, nil
		}
		if journal.Get(e.journal, hasLocalServerTask) {
			return false, fault.Invalid("the folder %s of session %s has gone, and moving it would end a task on one of its MCP servers; "+
				"wait for the task, or end it with `belay sessions stop %[2]s`", info.Dir, id)
		}
	}
	e, giveBack, err := reg.borrow(ctx, id)
	if err != nil {
		return false, err
	}
	err = e.vacate(ctx)
	return true, errors.Join(err, giveBack())
}

// hasLocalServerTask reports whether a task runs on an MCP server that ends with the session.
func hasLocalServerTask(tx *journal.Tx) bool {
	return tx.State.HasCall(func(c *fold.OpenCall) bool {
		return c.Handle.Server != "" && !c.Handle.Portable && c.Progress.State != session.Unreachable
	})
}
