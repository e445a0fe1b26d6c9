package scope

import (
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
)

// ReadOnly reports whether the work is for a command that may change nothing. A subagent
// goes by the turn that started it, however long it runs.
func (s *Scope) ReadOnly() bool {
	return journal.Get(s.root, func(tx *journal.Tx) bool {
		if len(s.parents) > 0 {
			if call := tx.State.Call(s.parents[0].call); call != nil {
				return call.ReadOnly
			}
		}
		return tx.State.ReadOnly
	})
}

// mode returns the mode that calls are judged by.
func (s *Scope) mode() permission.Mode {
	if s.ReadOnly() {
		return permission.ModePlan
	}
	return s.Grants.Mode()
}
