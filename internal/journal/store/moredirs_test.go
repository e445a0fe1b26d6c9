package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sqlite"
)

func writeDirsFile(t *testing.T, f Files, id, content string) {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(f.Folder(id), 0o700), os.WriteFile(f.dirsFile(id), []byte(content), 0o600)))
}

func wantMoreDirs(t *testing.T, s *Store, id string, want ...string) {
	t.Helper()
	if info, err := s.Info(t.Context(), id); err != nil || !slices.Equal(info.MoreDirs, want) {
		t.Errorf("got %q, %v; want %q", info.MoreDirs, err, want)
	}
}

// releasedStore copies a release's database, and gives its session a directories.json.
func releasedStore(t *testing.T, format string) (dir, id string) {
	t.Helper()
	dir, kept := t.TempDir(), filepath.Join("../../../testdata/stores", format)
	db, err := os.ReadFile(filepath.Join(kept, "sessions.db"))
	must(t, err)
	line, err := os.ReadFile(filepath.Join(kept, "id.txt"))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "sessions.db"), db, 0o600)))
	id = strings.TrimSpace(string(line))
	writeDirsFile(t, Files{dir}, id, `["/a","/b"]`)
	return dir, id
}

func openAt(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestDirectoriesFileOfAReleaseIsMigrated(t *testing.T) {
	for _, format := range []string{"format-1", "format-1.1"} {
		t.Run(format, func(t *testing.T) {
			dir, id := releasedStore(t, format)
			s := openAt(t, dir)
			if page, _, err := s.List(t.Context(), "", ""); err != nil || len(page) != 1 || !slices.Equal(page[0].MoreDirs, []string{"/a", "/b"}) {
				t.Fatalf("the list is %+v, %v", page, err)
			}

			// A host of that release can still open the database, and may rewrite the file.
			old, err := sqlite.Open(t.Context(), filepath.Join(dir, "sessions.db"), migrations[:1])
			must(t, err)
			must(t, old.Close())
			writeDirsFile(t, s.Files, id, `["/c"]`)

			log, err := s.Take(t.Context(), id)
			must(t, err)
			wantMoreDirs(t, s, id, "/c")
			if _, err := os.Stat(s.dirsFile(id)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the file is left: %v", err)
			}
			must(t, errors.Join(log.SetMoreDirs(nil), log.Close()))
			wantMoreDirs(t, s, id)
		})
	}
}

func TestDirectoriesSurviveAStoreThatIsLockedAtTheUpgrade(t *testing.T) {
	t.Parallel()
	dir, id := releasedStore(t, "format-1.1")
	suspended, err := sql.Open("sqlite", filepath.Join(dir, "sessions.db")+"?_txlock=immediate")
	must(t, err)
	defer suspended.Close()
	lock, err := suspended.Begin()
	must(t, err)

	s := openAt(t, dir)
	log, err := s.Take(t.Context(), id)
	must(t, err)
	wantMoreDirs(t, s, id, "/a", "/b") // from the spill file
	must(t, errors.Join(lock.Rollback(), log.Close()))
	if spilled := s.spilledIDs(); spilled != nil {
		t.Errorf("%q are still spilled", spilled)
	}
	wantMoreDirs(t, s, id, "/a", "/b")
}

func TestADamagedDirectoriesFileDoesNotStopTheStore(t *testing.T) {
	dir, id := releasedStore(t, "format-1.1")
	writeDirsFile(t, Files{dir}, id, `["/a`)
	s := openAt(t, dir)
	log, err := s.Take(t.Context(), id)
	must(t, err)
	must(t, errors.Join(log.SetMoreDirs([]string{"/b"}), log.Close()))
	wantMoreDirs(t, s, id, "/b")
}

func TestAColumnOfALaterReleaseIsIgnored(t *testing.T) {
	dir, id := releasedStore(t, "format-1.2")
	db, err := sql.Open("sqlite", filepath.Join(dir, "sessions.db"))
	must(t, err)
	_, err = db.Exec("ALTER TABLE sessions ADD COLUMN later TEXT")
	must(t, errors.Join(err, db.Close()))
	s, err := Open(t.Context(), dir)
	must(t, err)
	defer s.Close()
	if info, err := s.Info(t.Context(), id); err != nil || info.ID != id {
		t.Errorf("got %+v, %v", info, err)
	}
}
