package config

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
)

// Limit: File | `config.yaml`, `jobs.yaml`, a `caBundle` | 8 MiB
// Limit: File | a project's `.belay/config.yaml` or server file, or another agent's settings | 1 MiB
func TestLimitsOfSettingsFiles(t *testing.T) {
	dirs := Dirs{Config: t.TempDir(), State: t.TempDir()}
	path := dirs.File()
	for name, c := range map[string]struct {
		limit int
		read  func() error
	}{
		"config.yaml": {8 << 20, func() error { _, err := Load(dirs); return err }},
		"jobs.yaml":   {8 << 20, func() error { _, err := LoadJobs(path); return err }},
		"caBundle":    {8 << 20, func() error { _, err := (Server{CABundle: path}).ReadCABundle(); return err }},
		"a project's": {1 << 20, func() error { _, err := readProjectFile(path); return err }},
	} {
		for _, size := range []int{c.limit, c.limit + 1} {
			if size == c.limit && strings.HasSuffix(name, ".yaml") {
				continue // parsing that much is slow, and the caBundle has the same limit
			}
			if err := os.WriteFile(path, bytes.Repeat([]byte("#"), size), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := c.read(); (err == nil) != (size == c.limit) || err != nil && !strings.Contains(err.Error(), path) {
				t.Errorf("%s of %d bytes: %v", name, size, err)
			}
		}
	}
}

// Limit: File | skipped keys in server files | 20 notices
func TestLimitOfNoticesOfSkippedKeys(t *testing.T) {
	var s Settings
	for range 21 {
		s.skipper(".mcp.json")(errors.New("an odd key"))
	}
	if len(s.Notices) != 20 {
		t.Errorf("got %d notices", len(s.Notices))
	}
}
