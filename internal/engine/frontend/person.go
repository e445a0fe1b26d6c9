package frontend

import "github.com/belay/belay/internal/journal"

// HasPerson is [Slot.IsWatched] where a script does not count.
func (s *Slot) HasPerson() bool {
	return journal.Get(s.journal, func(tx *journal.Tx) bool {
		return s.Any(tx, func(a *Attachment) bool { return !a.Unattended && !a.state.In(tx).isStalled })
	})
}
