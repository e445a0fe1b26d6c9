package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// SetTitle renames a session, open or not, and returns the title as it is stored: one line of at most 160 characters.
func (reg *Registry) SetTitle(ctx context.Context, id, title string) (string, error) {
	if title = view.Line(redact.MaskKnown(title)); title == "" {
		return "", fault.Invalid("the title is empty")
	}
	renamed := session.Setting{Name: fold.TitleSetting, Value: title}
	if e := reg.live.get(id); e != nil {
		if e.countBorrower(1) {
			defer e.countBorrower(-1)
			err := e.journal.Commit(renamed)
			journal.Get(e.journal, e.front.Local).CatchUp(ctx)
			return title, err
		}
		<-e.gone
	}
	// Without an engine, no server starts and a cut-off turn stays as it is.
	db, err := reg.store.open(ctx)
	if err != nil {
		return "", err
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return "", err
	}
	j.Log().Leaving()
	return title, errors.Join(j.Commit(renamed), j.Log().Close())
}
