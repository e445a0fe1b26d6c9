package engine

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

func TestWithoutWatchesEachPromptReadsTheFiles(t *testing.T) {
	var notices strings.Builder
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{Show: func(record session.Record) {
		if n, ok := record.Event.(session.Notice); ok {
			notices.WriteString(n.Text)
		}
	}})
	defer r.close()
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	// With no descriptor to spare, inotify cannot start again.
	r.registry.watcher.Close()
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	r.session.engine.scope.Reload()
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	journal.Get(r.session.engine.journal, r.session.engine.front.Lead).CatchUp(t.Context())
	if !strings.Contains(notices.String(), "cannot watch its files") {
		t.Errorf("the user is not warned: %q", notices.String())
	}

	must(t, os.WriteFile(filepath.Join(r.home, "AGENTS.md"), []byte("Answer in Welsh."), 0o600))
	must(t, r.send("hello").Wait().Err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if system := string(r.requests[0][0]); !strings.Contains(system, "Answer in Welsh.") {
		t.Errorf("the system prompt lacks the new instructions: %s", system)
	}
}
