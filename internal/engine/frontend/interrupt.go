package frontend

import (
	"context"
	"errors"
	"slices"

	"github.com/belay/belay/internal/journal"
)

// ErrUserWrote withdraws a request, because the user has sent a message in the place of an answer.
var ErrUserWrote = errors.New("the user wrote a message instead of answering")

// UntilUserWrites returns a context for a request that keeps the model from reading. It ends with the cause
// [ErrUserWrote] when a message comes.
func (s *Slot) UntilUserWrites(ctx context.Context) (waiting context.Context, stop func()) {
	waiting, cancel := context.WithCancelCause(ctx)
	s.journal.Update(func(tx *journal.Tx) { *s.interruptible.In(tx) = append(*s.interruptible.In(tx), &cancel) })
	return waiting, func() {
		cancel(nil)
		s.journal.Update(func(tx *journal.Tx) {
			*s.interruptible.In(tx) = slices.DeleteFunc(*s.interruptible.In(tx), func(other *context.CancelCauseFunc) bool { return other == &cancel })
		})
	}
}

// UserWrote ends the contexts of [Slot.UntilUserWrites].
func (s *Slot) UserWrote(tx *journal.Tx) {
	for _, cancel := range *s.interruptible.In(tx) {
		(*cancel)(ErrUserWrote)
	}
}
