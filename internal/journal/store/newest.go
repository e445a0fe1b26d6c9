package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// selectNewest reads each log backwards, and only as far as the first event of one of the kinds.
const selectNewest = `
SELECT session, at, kind, data FROM json_each(?1) AS wanted CROSS JOIN events
WHERE session = wanted.value AND seq = (
	SELECT seq FROM events WHERE session = wanted.value AND kind IN (SELECT value FROM json_each(?2)) ORDER BY seq DESC LIMIT 1)`

// Newest returns, by session, the last record that is of the same kind as one of the examples.
// A session without one, or whose record cannot be read, is left out.
func (s *Store) Newest(ctx context.Context, ids []string, examples ...session.Event) (map[string]session.Record, error) {
	kinds := kindsOf(examples)
	// The spill files come first, since their writers may be moving them to the database.
	rows := s.newestSpilled(ids, kinds)
	idList, _ := json.Marshal(ids) // strings cannot fail
	kindList, _ := json.Marshal(kinds)
	_, err := sqlite.Collect(ctx, s.db, func(result *sql.Rows) (id string, err error) {
		var r row
		err = result.Scan(&id, &r.At, &r.Kind, (*[]byte)(&r.Data))
		if r.At >= rows[id].At {
			rows[id] = r
		}
		return id, err
	}, selectNewest, string(idList), string(kindList))
	if err != nil {
		return nil, fmt.Errorf("read how the sessions in %s have ended: %w", s.dir, err)
	}
	records := map[string]session.Record{}
	for id, r := range rows {
		if event, err := session.Decode(r.Kind, r.Data); err == nil {
			records[id] = session.Record{At: time.Unix(0, r.At), Event: event}
		}
	}
	return records, nil
}

func (f Files) newestSpilled(ids, kinds []string) map[string]row {
	rows := map[string]row{}
	for _, id := range f.spilledIDs() {
		if !slices.Contains(ids, id) {
			continue
		}
		spilled, _ := readSpill(f.spillFile(id)) // a newer belay's must not hide the other sessions
		for _, b := range spilled {
			for _, r := range b.Rows {
				if slices.Contains(kinds, r.Kind) {
					rows[id] = r
				}
			}
		}
	}
	return rows
}
