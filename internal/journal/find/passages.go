package find

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// passages gives each message of the user and of the model, and then the title. It masks them, since the log
// holds the model's text and the user's commands as they were written. An error comes last.
func passages(ctx context.Context, db *store.Store, info session.Info) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		give := func(text string) bool { return text == "" || yield(redact.Mask(redact.Terminal(text)), nil) }
		var reply strings.Builder // the log cuts it anywhere, also inside a word
		wanted := []session.Event{session.Prompt{}, session.Command{}, session.Permission{}, session.Text{}, session.StepStart{}, session.Mark{}, session.Retracted{}}
		for event, err := range db.ScanKinds(ctx, info.ID, wanted...) {
			if err != nil {
				yield("", err)
				return
			}
			var text string
			switch e := event.(type) {
			case session.Prompt:
				text = cmp.Or(e.Typed, fold.AsTyped(e.Content))
			case session.Command:
				text = e.Text
			case session.Permission:
				text = e.Words
			case session.Text:
				reply.WriteString(e.Text)
			case session.StepStart, session.Mark:
				text = reply.String()
				reply.Reset()
			case session.Retracted:
				reply.Reset()
			}
			if !give(text) {
				return
			}
		}
		if give(reply.String()) {
			give(info.Title)
		}
	}
}
