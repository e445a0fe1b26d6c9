package sqlite_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/belay/belay/internal/sqlite"
)

func openForTest(t *testing.T, path string) *sql.DB {
	db, err := sqlite.Open(t.Context(), path, formats[:1])
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// leafLike looks like an empty leaf with stale bytes, wherever an overflow page starts in it.
var leafLike = bytes.Repeat([]byte{0x0d}, 9000)

func addRows(t *testing.T, db *sql.DB, n int) {
	const query = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) INSERT INTO t SELECT ? FROM n"
	_, err := db.ExecContext(t.Context(), query, n, leafLike)
	must(t, err)
}

// plantStaleBytes puts a text in front of the cells of every leaf that has room for it.
func plantStaleBytes(t *testing.T, db *sql.DB, text string) {
	leaves, err := sqlite.Strings(t.Context(), db, "SELECT pageno FROM dbstat WHERE name = 't' AND pagetype = 'leaf'")
	must(t, err)
	must(t, sqlite.Transact(t.Context(), db, func(tx *sql.Tx) error {
		for _, number := range leaves {
			var page []byte
			must(t, tx.QueryRowContext(t.Context(), "SELECT data FROM sqlite_dbpage WHERE pgno = ? + 0", number).Scan(&page))
			if cellsStart := int(page[5])<<8 | int(page[6]); cellsStart > 100 {
				copy(page[cellsStart-len(text):], text)
			}
			_, err := tx.ExecContext(t.Context(), "UPDATE sqlite_dbpage SET data = ? WHERE pgno = ? + 0", page, number)
			must(t, err)
		}
		return nil
	}))
	must(t, sqlite.Checkpoint(t.Context(), db))
}

func TestWipeKeepsEveryRowWhileAnotherConnectionWrites(t *testing.T) {
	const stale = "a stale copy"
	path := filepath.Join(t.TempDir(), "db")
	db, other := openForTest(t, path), openForTest(t, path)
	holdsStale := func() bool {
		data, err := os.ReadFile(path)
		must(t, err)
		return bytes.Contains(data, []byte(stale))
	}
	rows := 1000
	addRows(t, db, rows)
	plantStaleBytes(t, db, stale)
	if !holdsStale() {
		t.Fatal("there is nothing to wipe")
	}
	wiped := make(chan error, 1)
	go func() { wiped <- sqlite.Wipe(t.Context(), db) }()
	for ; len(wiped) == 0 && rows < 1200; rows++ { // which also frees pages, and uses them again
		addRows(t, other, 2)
		_, err := other.ExecContext(t.Context(), "DELETE FROM t WHERE rowid = (SELECT max(rowid) - 1 FROM t)")
		must(t, err)
	}
	must(t, <-wiped)
	must(t, sqlite.Checkpoint(t.Context(), db))
	if holdsStale() {
		t.Error("a stale copy is left")
	}
	verdict, err := sqlite.Strings(t.Context(), other, "PRAGMA integrity_check")
	must(t, err)
	var whole int
	must(t, other.QueryRowContext(t.Context(), "SELECT count(*) FROM t WHERE a = ?", leafLike).Scan(&whole))
	if !slices.Equal(verdict, []string{"ok"}) || whole != rows {
		t.Errorf("%d of %d rows are whole, and SQLite says %q", whole, rows, verdict)
	}
}

func TestWipeGivesItsConnectionBackWhileItReads(t *testing.T) {
	db := openForTest(t, filepath.Join(t.TempDir(), "db"))
	addRows(t, db, 3000)
	must(t, sqlite.Wipe(t.Context(), db)) // so that the next only reads
	conn, err := db.Conn(t.Context())
	must(t, err)
	wiped := make(chan error, 1)
	go func() { wiped <- sqlite.Wipe(t.Context(), db) }()
	for db.Stats().WaitCount == 0 {
		runtime.Gosched()
	}
	for len(wiped) == 0 {
		must(t, conn.Close())
		conn, err = db.Conn(t.Context())
		must(t, err)
	}
	must(t, conn.Close())
	must(t, <-wiped)
	if waits := db.Stats().WaitCount; waits < 3 { // Wipe's first, and the writer's for Wipe's end
		t.Errorf("Wipe and a writer took turns only %d times", waits)
	}
}
