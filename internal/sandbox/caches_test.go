package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/belay/belay/internal/paths"
)

func TestOnlyUnusedCachesAreSwept(t *testing.T) {
	state := t.TempDir()
	old, used := filepath.Join(storesIn(state), "old"), filepath.Join(storesIn(state), "used")
	for _, store := range []string{old, used} {
		module := filepath.Join(store, "module")
		err := errors.Join(os.MkdirAll(module, 0o700), os.WriteFile(filepath.Join(module, "go.mod"), nil, 0o400),
			os.Chtimes(store, time.Time{}, time.Now().Add(-cacheLife-time.Hour)))
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chmod(filepath.Join(old, "module"), 0o500); err != nil {
		t.Fatal(err)
	}
	markUsed(used)
	sweepCaches(t.Context(), state)
	if paths.Exists(old) || !paths.Exists(filepath.Join(used, "module", "go.mod")) {
		t.Errorf("old is there: %t, used is there: %t", paths.Exists(old), paths.Exists(used))
	}
}
