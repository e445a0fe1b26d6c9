package config

import (
	"cmp"
	"encoding/json"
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
	return Settings{
		Tasks: Tasks{
			YieldAfter:      30 * time.Second,
			PollInterval:    time.Second,
			MaxPollInterval: 5 * time.Second,
			Timeout:         15 * time.Minute,
		},
		Limits:       Limits{Retries: 5, Stall: 2 * time.Minute},
		MalwareCheck: MalwareCheck{Enabled: true, URL: cmp.Or(os.Getenv("OSV_ENDPOINT"), "https://api.osv.dev/v1/query")},
	}
}

// document is the settings file as it is written.
type document struct {
	Model     string
	Providers map[string]Provider
	serverLists
	MalwareCheck MalwareCheck
	Tasks        Tasks
	Limits       Limits
	Mode         permission.Mode
	Permissions  Permissions
	Jobs         Jobs
}

// serverLists has the names that belay and others, VS Code, and Zed give the list.
type serverLists struct {
	MCPServers     map[string]serverEntry `yaml:"mcpServers"`
	Servers        map[string]serverEntry
	ContextServers map[string]serverEntry `yaml:"context_servers"`
	Inputs         json.RawMessage        // VS Code's, which belay cannot ask for
}

func (l serverLists) servers() map[string]Server {
	servers := map[string]Server{}
	for _, list := range []map[string]serverEntry{l.ContextServers, l.Servers, l.MCPServers} {
		for name, entry := range list {
			servers[name] = entry.server(name)
		}
	}
	return servers
}

// Load reads the settings file, and registers the secrets in it for redaction.
// Without a file, and beside an error, it returns [Defaults].
func Load(dirs Dirs) (s Settings, err error) {
	defer func() { s.Secrets = dirs.Secrets() }()
	data, err := os.ReadFile(dirs.File())
	if errors.Is(err, fs.ErrNotExist) {
		return Defaults(), nil
	}
	if err != nil {
		return Defaults(), fmt.Errorf("read the settings: %w", err)
	}
	return parse(dirs.File(), data)
}

func parse(name string, data []byte) (Settings, error) {
	s := Defaults()
	doc := document{Tasks: s.Tasks, Limits: s.Limits, MalwareCheck: s.MalwareCheck}
	if err := (yamlfile.File{Name: name, Data: data, Expand: expand}).Decode(&doc); err != nil {
		return s, err
	}
	return Settings{
		Model: strings.TrimSpace(doc.Model), Providers: doc.Providers, MCPServers: doc.servers(), MalwareCheck: doc.MalwareCheck,
		Tasks: doc.Tasks, Limits: doc.Limits, Jobs: doc.Jobs, Mode: doc.Mode, Permissions: doc.Permissions,
	}, nil
}

// Validate refuses intervals that would poll without a pause.
func (t *Tasks) Validate() error {
	if t.PollInterval <= 0 || t.MaxPollInterval <= 0 {
		return errors.New("pollInterval and maxPollInterval must be more than 0")
	}
	return nil
}
