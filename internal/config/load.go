package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/yamlfile"
)

// Defaults returns the settings that hold without a file.
func Defaults() Settings {
	return Settings{Tasks: Tasks{
		YieldAfter:      30 * time.Second,
		PollInterval:    time.Second,
		MaxPollInterval: 5 * time.Second,
		Timeout:         15 * time.Minute,
	}}
}

// document is the settings file as it is written.
type document struct {
	Model       string
	Providers   map[string]Provider
	Servers     map[string]serverEntry `yaml:"mcpServers"`
	Tasks       Tasks
	Mode        permission.Mode
	Permissions Permissions
	Jobs        Jobs
}

// Load reads the settings file, and registers the secrets in it for redaction.
// Without a file, and beside an error, it returns [Defaults].
func Load(dirs Dirs) (Settings, error) {
	s := Defaults()
	data, err := os.ReadFile(dirs.File())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, fmt.Errorf("read the settings: %w", err)
	}
	doc := document{Tasks: s.Tasks}
	if err := (yamlfile.File{Name: dirs.File(), Data: data, Expand: expand}).Decode(&doc); err != nil {
		return s, err
	}
	s = Settings{Model: strings.TrimSpace(doc.Model), Providers: doc.Providers, MCPServers: map[string]Server{}, Tasks: doc.Tasks, Jobs: doc.Jobs, Mode: doc.Mode, Permissions: doc.Permissions}
	for name, entry := range doc.Servers {
		s.MCPServers[name] = entry.server(name)
	}
	return s, nil
}

// Validate refuses intervals that would poll without a pause.
func (t *Tasks) Validate() error {
	if t.PollInterval <= 0 || t.MaxPollInterval <= 0 {
		return errors.New("pollInterval and maxPollInterval must be more than 0")
	}
	return nil
}
