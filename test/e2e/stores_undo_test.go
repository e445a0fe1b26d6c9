package e2e

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

// largeText is long enough for its second edit to be stored as a difference.
var largeText = strings.Repeat("filler\n", 2000)

// keptProject is the project before the kept session. It writes a.txt, edits large.txt twice,
// and deletes notes.txt with a command.
var keptProject = map[string]string{"large.txt": "one\n" + largeText, "notes.txt": "caf\xe9\n"}

// TestKeptStoresUndo is for the stores that have a dir.txt, which names their project.
func TestKeptStoresUndo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the kept paths have slashes")
	}
	t.Parallel()
	kept, _ := filepath.Glob(filepath.Join(stores, "*", "dir.txt"))
	if len(kept) == 0 {
		t.Fatal("no kept store names its project")
	}
	for _, path := range kept {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { undoStore(t, filepath.Dir(path)) })
	}
}

func undoStore(t *testing.T, dir string) {
	r := newRigOnStore(t, dir)
	r.moveProject(strings.TrimSpace(r.read(dir, "dir.txt")))
	for name, text := range map[string]string{"large.txt": "three\n" + largeText, "a.txt": "naïve\n"} {
		r.must(os.WriteFile(filepath.Join(r.session.Dir, name), []byte(text), 0o600))
	}
	r.launch()
	r.must(r.editor.Load(r.session))
	for range count[session.Prompt](r.records()) {
		_, err := r.editor.Prompt(r.session, "/undo").Wait()
		r.must(err)
	}
	got := map[string]string{}
	entries, err := os.ReadDir(r.session.Dir)
	r.must(err)
	for _, entry := range entries {
		got[entry.Name()] = r.read(r.session.Dir, entry.Name())
	}
	if !maps.Equal(got, keptProject) {
		t.Errorf("the project holds %.20q, want %.20q, after:\n%s", got, keptProject, r.editor.Screen(r.session))
	}
}

// moveProject has the store name the rig's project, since the old one exists nowhere.
func (r *rig) moveProject(old string) {
	db, err := sql.Open("sqlite", filepath.Join(r.world.Home, "sessions.db"))
	r.must(err)
	for _, update := range []string{"UPDATE events SET data = replace(data, ?1, ?2)", "UPDATE sessions SET dir = replace(dir, ?1, ?2)"} {
		_, err = db.Exec(update, old, r.session.Dir)
		r.must(err)
	}
	r.must(db.Close())
	r.must(filepath.WalkDir(r.world.Home, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(filepath.Ext(path), ".json") {
			return err
		}
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(r.session.Dir)), 0o600))
	}))
}
