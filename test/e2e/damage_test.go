package e2e

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func TestADamagedSessionIsExportedAsFarAsItCanBeRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.Core}, "")
	stored := r.store(1, 2)
	db, err := sql.Open("sqlite", filepath.Join(r.world.Home, "sessions.db"))
	r.must(err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "UPDATE events SET data = 'junk' WHERE session = ? AND seq = 7", stored.ID)
	r.must(err)

	for _, format := range []string{"markdown", "json"} {
		export, err := r.world.Start(stored.Dir, "sessions", "export", stored.ID, "--format", format)
		r.must(err)
		code, err := export.Wait()
		r.must(err)
		if prompts := strings.Count(export.Stdout(), "a question"); code != 1 || prompts != 2 || !strings.Contains(export.Stderr(), "damaged") {
			t.Errorf("%s: got %d prompts, the exit code %d and %q", format, prompts, code, export.Stderr())
		}
	}
}
