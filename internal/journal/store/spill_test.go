package store

import (
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

// spilledSession returns a closed session whose second remark is only in a spill file, and that file.
func spilledSession(t *testing.T, dir string) (id, path string) {
	t.Helper()
	suspended, s := openIn(t, dir), openIn(t, dir)
	log := logOf(t, s, session.Remark{Text: "one"})
	must(t, s.writer.waitFor(0))
	stuck, err := suspended.db.BeginTx(t.Context(), nil)
	must(t, err)
	commit(t, log, session.Remark{Text: "two"})
	log.abandon()
	must(t, stuck.Rollback())
	return log.id, s.spillFile(log.id)
}

func TestSpillWithoutAVersionIsTakenIn(t *testing.T) {
	dir := t.TempDir()
	id, path := spilledSession(t, dir)
	data, err := os.ReadFile(path)
	must(t, err)
	before, after, found := strings.Cut(string(data), `"version":1,`)
	if !found {
		t.Fatalf("the line has no version: %s", data)
	}
	must(t, os.WriteFile(path, []byte(before+after), 0o600))
	s := openIn(t, dir)
	if left := s.spilledIDs(); left != nil {
		t.Errorf("not taken in: %v", left)
	}
	holds(t, s, id, session.Remark{Text: "one"}, session.Remark{Text: "two"})
}

func TestNewerSpillIsRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	id, path := spilledSession(t, dir)
	data, err := os.ReadFile(path)
	must(t, err)
	newer := string(data) + "\n" + `{"version":2,"seq":"of another type"}`
	must(t, os.WriteFile(path, []byte(newer), 0o600))

	s := openIn(t, dir)
	_, taken := s.Take(t.Context(), id)
	records, read := s.Records(t.Context(), id)
	for _, err := range []error{taken, read, s.Delete(t.Context(), id), s.Check(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), "a newer belay wrote "+path+" (version 2;") {
			t.Errorf("got %v, want a refusal that names the file", err)
		}
	}
	if len(records) > 0 {
		t.Errorf("a part of the log was read: %v", records)
	}
	must(t, s.deleteIfUnused(t.Context(), id))
	if now, err := os.ReadFile(path); string(now) != newer {
		t.Errorf("the file now holds %q, %v", now, err)
	}
	if _, err := s.Tasks(t.Context(), ""); err != nil {
		t.Errorf("the other sessions' tasks cannot be listed: %v", err)
	}
}

func TestASessionThatBeganUnderALockIsFound(t *testing.T) {
	dir := t.TempDir()
	suspended, s, other := openIn(t, dir), openIn(t, dir), openIn(t, dir)
	must(t, s.writer.waitFor(0))
	stuck, err := suspended.db.BeginTx(t.Context(), nil)
	must(t, err)
	defer stuck.Rollback() //nolint:errcheck // it has written nothing
	log := logOf(t, s, session.Prompt{})
	if found := other.Unlisted(); len(found) != 1 || found[0].ID != log.id {
		t.Errorf("found %v, want %s", found, log.id)
	}
	if ids, err := other.StartingWith(t.Context(), log.id[:4]); len(ids) != 1 {
		t.Errorf("the start of its ID fits %v, %v", ids, err)
	}
}
