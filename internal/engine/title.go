package engine

import (
	"context"
	"errors"
	"log/slog"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// SetTitle renames a session, wherever it is open, and returns the title as it is stored: one line of at most 160 characters.
func (reg *Registry) SetTitle(ctx context.Context, id, title string) (string, error) {
	db, err := reg.store.open(ctx)
	if err != nil {
		return "", err
	}
	reg.taskViewer(db).learnSecrets()
	if title = view.Line(redact.MaskKnown(title)); title == "" {
		return "", fault.Invalid("the title is empty")
	}
	replaced := db.PendingTitle(ctx, id)
	switch err := reg.logTitle(ctx, db, id, title); {
	case errors.Is(err, fault.ErrHeld):
		return title, db.SetPendingTitle(id, title)
	case err != nil:
		return "", err
	}
	return title, db.DropPendingTitle(id, replaced)
}

func (reg *Registry) logTitle(ctx context.Context, db *store.Store, id, title string) error {
	renamed := session.Setting{Name: fold.TitleSetting, Value: title}
	if e := reg.live.get(id); e != nil {
		if e.countBorrower(1) {
			defer e.countBorrower(-1)
			err := e.journal.Commit(renamed)
			journal.Get(e.journal, e.front.Local).CatchUp(ctx)
			return err
		}
		<-e.gone
	}
	// Without an engine, no server starts and a cut-off turn stays as it is.
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return err
	}
	j.Log().Leaving()
	return errors.Join(j.Commit(renamed), j.Log().Close())
}

// logPendingTitle logs a title that was given while another process had the session open.
func logPendingTitle(ctx context.Context, db *store.Store, j *journal.Journal) {
	id := j.Log().Info().ID
	title := db.PendingTitle(ctx, id)
	if title == "" {
		return
	}
	err := j.Commit(session.Setting{Name: fold.TitleSetting, Value: title})
	if err == nil {
		err = db.DropPendingTitle(id, title)
	}
	if err != nil {
		slog.Warn("a session's new title is logged when it is next opened", "session", id, "error", err)
	}
}
