package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// A named pipe in the place of the stored key stands for a keyring that does not answer.
func TestASlowKeyringFreezesNeitherCancelNorExit(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	keys := r.registry.dirs.Secrets()
	must(t, keys.Set(t.Context(), model.KeyName("local"), "a-stored-key"))
	pipe := keys.Where(model.KeyName("local"))
	must(t, os.Remove(pipe))
	must(t, syscall.Mkfifo(pipe, 0o600))
	settings := fmt.Sprintf("{model: local/m, providers: {local: {baseUrl: %q, models: {m: {}}}}}", r.model.URL)
	must(t, os.WriteFile(filepath.Join(r.home, "config.yaml"), []byte(settings), 0o600))

	sent := make(chan *turns.Turn)
	go func() { sent <- r.send("go") }()
	keyring, err := os.OpenFile(pipe, os.O_WRONLY, 0) // returns once belay reads
	must(t, err)
	defer keyring.Close()
	r.session.Cancel()
	if end := (<-sent).Wait(); end.Reason != session.StopCancelled {
		t.Errorf("the turn ends with %s, %v", end.Reason, end.Err)
	}
	r.close()
}
