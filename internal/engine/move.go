package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/session"
)

// Vacate ends the work that is bound to a session's folder, which has gone, and frees
// the session. A subagent would otherwise go on by itself after the move.
func (e *Engine) Vacate(ctx context.Context) error {
	subagents := map[string]session.Handle{}
	e.Journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if c.Handle.Source == subagent.ToolName {
				subagents[c.ID] = c.Handle
			}
		}
	})
	e.Turns.Stop(ctx, nil)
	for call, handle := range subagents {
		why := strings.TrimRight("the project's folder has gone. "+subagent.Location(handle), ". ") // no progress may have told that yet
		// A notice says what went wrong in a subagent, and Detach fails if the log does.
		_ = e.Calls.Cancel(ctx, []string{call}, why)
	}
	attached := e.Front.Peek()
	defer attached.ShowReplaced()
	return cmp.Or(e.Detach(ctx, 0), ctx.Err())
}

// Move gives another folder to the session of a journal that no engine has.
func Move(j *journal.Journal, dir string) error {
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
