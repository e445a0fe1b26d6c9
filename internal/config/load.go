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

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

const (
	maxOwnFile     = 8 << 20
	maxProjectFile = 1 << 20
)

// DefaultCompactAt is [Limits.CompactAt] unless the user sets it.
const DefaultCompactAt = 250_000

// Defaults returns the settings that apply without a file.
func Defaults() Settings {
	return Settings{
		Tasks: Tasks{
			YieldAfter:      30 * time.Second,
			PollInterval:    time.Second,
			MaxPollInterval: 5 * time.Second,
		},
		Limits:       Limits{Retries: 5, UnwatchedSteps: 200, CompactAt: DefaultCompactAt, KeepResults: 20_000, Stall: 2 * time.Minute},
		MalwareCheck: MalwareCheck{Enabled: true, URL: cmp.Or(os.Getenv("OSV_ENDPOINT"), "https://api.osv.dev/v1/query")},
	}
}

// document is the settings file as it is written.
type document struct {
	Model         string
	FallbackModel string
	KeepWorking   bool
	Providers     map[string]Provider
	serverLists
	MalwareCheck MalwareCheck
	Tasks        Tasks
	Limits       Limits
	Mode         permission.Mode
	Permissions  Permissions
	Sandbox      Sandbox
	Jobs         Jobs
	Hooks        Hooks

	LanguageServers LanguageServers
	Worktree        struct{ Setup yamlfile.Verbatim }
}

// serverLists has the keys that belay and others, VS Code, and Zed use for the list of servers.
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

// Load reads the settings file, and registers the secrets in it for redaction. Without a file, and with an
// error, it returns [Defaults].
func Load(dirs Dirs) (s Settings, err error) {
	defer func() { s.Secrets, s.CatalogueDir = dirs.Secrets(), dirs.catalogue() }()
	data, err := paths.ReadRegular(dirs.File(), maxOwnFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Defaults(), nil
	}
	if err != nil {
		return Defaults(), fmt.Errorf("read the settings: %w", err)
	}
	return Defaults().parse(dirs.File(), "", data)
}

// parse returns the settings with a file applied, or unchanged after an error. The file's relative
// programs and rules are resolved against dir, or the session's folder if that is empty.
func (s Settings) parse(name, dir string, data []byte) (Settings, error) {
	doc := document{Tasks: s.Tasks, Limits: s.Limits, MalwareCheck: s.MalwareCheck, Mode: s.Mode, KeepWorking: s.KeepWorking}
	doc.Worktree.Setup = yamlfile.Verbatim(s.Worktree.Setup)
	file := yamlfile.File{Name: name, Data: data, Expand: expand}
	if dir != "" {
		file.Skipped = s.skipper(name)
	}
	if err := file.Decode(&doc); err != nil {
		return s, err
	}
	servers := withDefaultDir(dir, doc.servers())
	s.Model, s.Digest = cmp.Or(strings.TrimSpace(doc.Model), s.Model), s.Digest+digest(data)
	s.FallbackModel, s.KeepWorking = cmp.Or(strings.TrimSpace(doc.FallbackModel), s.FallbackModel), doc.KeepWorking
	s.Tasks, s.Limits, s.MalwareCheck, s.Mode, s.Hooks = doc.Tasks, doc.Limits, doc.MalwareCheck, doc.Mode, s.Hooks.merge(doc.Hooks, dir)
	s.Providers, s.MCPServers, s.Jobs = merged(s.Providers, doc.Providers), merged(s.MCPServers, servers), merged(s.Jobs, doc.Jobs)
	s.Permissions, s.Sandbox = s.Permissions.merge(doc.Permissions, dir), s.Sandbox.merge(doc.Sandbox, dir)
	s.LanguageServers = s.LanguageServers.merge(doc.LanguageServers, dir)
	s.Worktree.Setup = strings.TrimSpace(string(doc.Worktree.Setup))
	return s, nil
}

// withDefaultDir gives dir to the servers that name no folder.
func withDefaultDir(dir string, servers map[string]Server) map[string]Server {
	for name, server := range servers {
		if len(server.Command) > 0 && server.Dir == "" {
			server.Dir = dir
			servers[name] = server
		}
	}
	return servers
}

// Validate refuses intervals that would poll without a pause.
func (t *Tasks) Validate() error {
	if t.PollInterval <= 0 || t.MaxPollInterval <= 0 {
		return errors.New("pollInterval and maxPollInterval must be more than 0")
	}
	return nil
}
