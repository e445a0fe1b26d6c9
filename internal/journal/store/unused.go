package store

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// hasMessage is the SQL condition that a session has had a message, or has a worktree, which must not be orphaned. The title settles it for nearly all,
// so that their logs are not read.
var hasMessage = fmt.Sprintf("(title != '' OR EXISTS (SELECT 1 FROM events WHERE session = sessions.id AND kind IN ('%s', '%s', '%s')))",
	session.Prompt{}.Kind(), session.Command{}.Kind(), session.Worktree{}.Kind())

const (
	// keepNewest sessions stay even without a message, since an editor may come
	// back to one that it has just closed.
	keepNewest = 16
	// pruneWindow and pruneAtOnce bound how many of those behind them are looked
	// at and removed, and so what a new session waits for.
	pruneWindow = 64
	pruneAtOnce = 4
)

// pruneUnused removes older sessions that never got a message. An editor opens
// one whenever its panel is shown, and may kill belay without closing it.
func (s *Store) pruneUnused(ctx context.Context) {
	query := `SELECT id FROM (SELECT id, title FROM sessions WHERE parent IS NULL ORDER BY updated DESC, id DESC LIMIT ? OFFSET ?) AS sessions
		WHERE NOT ` + hasMessage + " LIMIT ?"
	ids, err := sqlite.Strings(ctx, s.db, query, pruneWindow, keepNewest, pruneAtOnce)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = s.deleteIfUnused(ctx, ids[i])
	}
	if err != nil {
		slog.Debug("unused sessions stay for now", "error", err)
	}
}

func (s *Store) deleteIfUnused(ctx context.Context, id string) error {
	if spilled, err := readSpill(s.spillFile(id)); err != nil || spilled != nil || s.Held(id) {
		return nil
	}
	held, err := s.hold(ctx, id)
	if err != nil {
		return err
	}
	// Another process may have written to it before we had the lock.
	deleted, err := sqlite.Strings(ctx, s.db, "DELETE FROM sessions WHERE id = ? AND NOT "+hasMessage+" RETURNING id", id)
	if err != nil || len(deleted) == 0 {
		held.release()
		return err
	}
	held.discard()
	return s.removeFiles(id)
}
