package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/session"
)

func openIn(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func logOf(t *testing.T, s *Store, events ...session.Event) *Log {
	t.Helper()
	log, err := s.Create(t.Context(), "/project", "")
	must(t, err)
	t.Cleanup(log.abandon)
	commit(t, log, events...)
	return log
}

func commit(t *testing.T, log *Log, events ...session.Event) {
	t.Helper()
	for _, e := range events {
		log.Append(session.Record{At: time.Now(), Event: e})
		must(t, log.Flush())
	}
}

func holds(t *testing.T, s *Store, id string, want ...session.Event) {
	t.Helper()
	records, err := s.Records(t.Context(), id)
	if must(t, err); !slices.EqualFunc(records, want, func(r session.Record, e session.Event) bool { return reflect.DeepEqual(r.Event, e) }) {
		t.Errorf("got %.300v, want %.300v", records, want)
	}
}

// bytesIn returns all that the files of a folder hold.
func bytesIn(t *testing.T, dir string) (all []byte) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != reserveFile {
			data, _ := os.ReadFile(path)
			all = append(all, data...)
		}
		return err
	}))
	return all
}

func TestOthersWorkOnWhileOneHoldsTheDatabase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	suspended, s := openIn(t, dir), openIn(t, dir)
	one, two := session.Remark{Text: "one"}, session.Remark{Text: "two"}
	old := logOf(t, s, one)
	stuck, err := suspended.db.BeginTx(t.Context(), nil)
	must(t, err)

	commit(t, old, two)
	fresh := logOf(t, s, one)
	fresh.PutTask(session.Task{ID: "task", Session: fresh.id})
	must(t, fresh.Close())
	again, _, err := s.Resume(t.Context(), fresh.id)
	must(t, err)
	commit(t, again, two)
	again.abandon() // as by a kill
	holds(t, s, fresh.id, one, two)
	for _, id := range []string{fresh.id, ""} {
		if tasks, err := s.Tasks(t.Context(), id); len(tasks) != 1 {
			t.Errorf("the tasks of session %q are %v, %v", id, tasks, err)
		}
	}
	if tasks, err := s.FindTasks(t.Context(), "ta"); len(tasks) != 1 {
		t.Errorf("the tasks that were found are %v, %v", tasks, err)
	}
	_, err = s.Task(t.Context(), "task")
	must(t, err)

	must(t, stuck.Rollback())
	must(t, old.Close())
	later := openIn(t, dir)
	if left := bytesIn(t, filepath.Join(dir, "spill")); left != nil {
		t.Errorf("not taken in: %s", left)
	}
	holds(t, later, old.id, one, two)
	holds(t, later, fresh.id, one, two)
}

// spilledFamily returns a session and its subagent's, both begun while the database was locked.
func spilledFamily(t *testing.T) (s *Store, parent, child *Log) {
	dir := t.TempDir()
	suspended, s := openIn(t, dir), openIn(t, dir)
	must(t, s.writer.waitFor(0))
	stuck, err := suspended.db.BeginTx(t.Context(), nil)
	must(t, err)
	parent = logOf(t, s)
	child, err = s.Create(t.Context(), "/project", parent.id)
	must(t, errors.Join(err, stuck.Rollback()))
	t.Cleanup(child.abandon)
	return s, parent, child
}

func TestSubagentWritesBeforeItsSpilledParent(t *testing.T) {
	s, parent, child := spilledFamily(t)
	one := session.Remark{Text: "one"}
	commit(t, child, one)
	must(t, errors.Join(parent.Close(), child.Close()))
	holds(t, s, child.id, one)
	if left := s.spilledIDs(); left != nil {
		t.Errorf("not taken in: %v", left)
	}
}

func TestSpilledSubagentIsDeletedWithItsParent(t *testing.T) {
	s, parent, child := spilledFamily(t)
	child.abandon()
	parent.abandon()
	must(t, s.Delete(t.Context(), parent.id))
	if left := s.spilledIDs(); left != nil {
		t.Errorf("not deleted: %v", left)
	}
}

func TestPathIsNotTakenForASpilledSession(t *testing.T) {
	s, parent, _ := spilledFamily(t)
	if err := s.Delete(t.Context(), "../other/"+parent.id); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestSmallEditsOfALargeFileAreStoredSmall(t *testing.T) {
	s := openIn(t, t.TempDir())
	var (
		events []session.Event
		text   []byte
	)
	for n := range 5000 {
		text = fmt.Appendf(text, "line %d \xff\r\n", n)
	}
	for n := range 20 {
		text = bytes.Replace(text, fmt.Appendf(nil, "line %d ", 200*n), []byte("changed\n"), 1)
		events = append(events, session.FileChanged{Path: fmt.Sprint("/file", n%2), Before: text, After: "digest"})
	}
	log := logOf(t, s, events...)
	holds(t, s, log.id, events...)
	var size int
	if must(t, s.db.QueryRow("SELECT sum(length(data)) FROM events").Scan(&size)); size > 3*len(text) {
		t.Errorf("20 edits of two files of %d bytes take %d", len(text), size)
	}
}

func TestDeletedSessionIsErased(t *testing.T) {
	for name, prepare := range map[string]string{"new": "SELECT 1", "of an older belay": "PRAGMA auto_vacuum=NONE; VACUUM"} {
		dir := t.TempDir()
		s := openIn(t, dir)
		_, err := s.db.Exec(prepare)
		must(t, err)
		kept := session.Remark{Text: "kept"}
		gone := logOf(t, s, session.Remark{Text: "private"}, session.Remark{Text: strings.Repeat("private ", 200_000)})
		other := logOf(t, s, kept)
		must(t, errors.Join(gone.SaveSnapshot(json.RawMessage(`"private"`)), gone.Close(), s.Delete(t.Context(), gone.id)))
		holds(t, s, other.id, kept)
		if left := bytesIn(t, dir); bytes.Contains(left, []byte("private")) || len(left) > 200_000 {
			t.Errorf("a store that is %s: %d bytes are left, with %d of its words", name, len(left), bytes.Count(left, []byte("private")))
		}
	}
}

func TestDeletedFileIsNoticed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	dir := t.TempDir()
	s := openIn(t, dir)
	log := logOf(t, s)
	must(t, os.RemoveAll(dir))
	log.Append(session.Record{Event: session.Remark{}})
	if err := log.Flush(); err == nil || !strings.Contains(err.Error(), "sessions.db has been deleted") || s.Unwritable() == nil {
		t.Errorf("got %v", err)
	}
}
