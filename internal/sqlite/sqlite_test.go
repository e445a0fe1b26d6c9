package sqlite_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/sqlite"
)

var formats = []string{"CREATE TABLE t (a)", "ALTER TABLE t ADD b"}

// run opens the database, runs the statement, and closes it.
func run(t *testing.T, path string, migrations []string, statement string) error {
	db, err := sqlite.Open(t.Context(), path, migrations)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statement)
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOddPathsAndUpgrade(t *testing.T) {
	t.Chdir(t.TempDir())
	names := []string{"plain", "a b#c%41&d=é'"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=ro")
	}
	for _, name := range names {
		path := filepath.Join(name, "db")
		must(t, run(t, path, formats[:1], "INSERT INTO t VALUES (1)"))
		must(t, run(t, path, formats, "UPDATE t SET b = a"))
		if data, err := os.ReadFile(path); err != nil || len(data) == 0 {
			t.Errorf("the database is not at %s: %v", path, err)
		}
	}
}

func TestUnreadableFileIsLeftAlone(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"upgrade belay":   func(path string) error { return run(t, path, formats, "PRAGMA user_version=3") },
		"none of belay's": func(path string) error { return run(t, path, formats, "PRAGMA user_version=-1") },
		"only 1 bytes":    func(path string) error { return os.WriteFile(path, []byte("S"), 0o600) },
		"only 0 bytes": func(path string) error {
			return errors.Join(os.WriteFile(path, nil, 0o600), os.WriteFile(path+"-wal", []byte("the newest work"), 0o600))
		},
		"damaged": func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("junk"), 999), 0o600) },
	} {
		path := filepath.Join(t.TempDir(), "db")
		must(t, spoil(path))
		before, _ := os.ReadFile(path)
		if err := run(t, path, formats, "SELECT 1"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestCheckNamesADatabaseThatCannotBeWritten(t *testing.T) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"), formats)
	must(t, err)
	defer db.Close()
	for range 2 { // it leaves nothing behind
		must(t, sqlite.Check(t.Context(), db))
	}
	_, err = db.ExecContext(t.Context(), "PRAGMA query_only=1") // file modes do not bind root
	must(t, err)
	if err := sqlite.Check(t.Context(), db); err == nil || !strings.Contains(err.Error(), "check the permissions") {
		t.Errorf("got %v", err)
	}
}

func TestProcessesCreateOneDatabaseAtOnce(t *testing.T) {
	if path := os.Getenv("CHILD_DATABASE"); path != "" {
		must(t, run(t, path, formats, "INSERT INTO t VALUES (1, 2)"))
		return
	}
	const processes = 8
	path := filepath.Join(t.TempDir(), "new", "db")
	var children sync.WaitGroup
	for range processes {
		children.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "CHILD_DATABASE="+path)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	children.Wait()
	db, err := sqlite.Open(t.Context(), path, formats)
	must(t, err)
	defer db.Close()
	var rows int
	if must(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM t").Scan(&rows)); rows != processes {
		t.Errorf("%d of %d rows are there", rows, processes)
	}
}
