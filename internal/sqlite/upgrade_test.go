package sqlite

import (
	"database/sql"
	"path/filepath"
	"testing"
)

func TestUpgradeThatComesSecondChangesNothing(t *testing.T) {
	migrations := []string{"CREATE TABLE t (a)"}
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "db"), migrations)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := Transact(t.Context(), db, func(tx *sql.Tx) error { return upgrade(t.Context(), tx, migrations) }); err != nil {
		t.Error(err)
	}
}
