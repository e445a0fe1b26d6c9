package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/plaintext"
)

// codexSettings is Codex's config.toml. belay uses only its servers.
type codexSettings struct {
	// servers is JSON, which the decoder of all other settings can read.
	servers    []byte
	unusedKeys []string
	isReadOnly bool
}

// readCodex expands nothing, so the file need not be trusted.
func readCodex(f ProjectFile) (doc codexSettings, err error) {
	var top map[string]any
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(plaintext.Decode(f.Data)))
	if err := toml.Unmarshal([]byte(text), &top); err != nil {
		line := 1
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = fault.Position()
		}
		return doc, fmt.Errorf("%s:%d: %s", f.Path, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if servers, ok := top["mcp_servers"].(map[string]any); ok && len(servers) > 0 {
		if doc.servers, err = json.Marshal(servers); err != nil {
			return doc, fmt.Errorf("%s: %w", f.Path, err)
		}
		delete(top, "mcp_servers")
	}
	doc.isReadOnly = top["sandbox_mode"] == "read-only"
	// Codex keeps its own state in these.
	doc.unusedKeys = slices.DeleteFunc(slices.Sorted(maps.Keys(top)), func(key string) bool { return key == "projects" || key == "notice" })
	return doc, nil
}

// codexTrusted returns the part of a file that needs trust.
func codexTrusted(f ProjectFile) []byte {
	doc, err := readCodex(f)
	if err != nil {
		return f.Data
	}
	return readableJSON(doc.servers)
}

// A codexServer has Codex's own keys, beside those that it shares with other programs.
type codexServer struct {
	serverEntry
	EnvVars           []string
	BearerTokenEnvVar string
	HTTPHeaders       map[string]string `yaml:"http_headers"`
	EnvHTTPHeaders    map[string]string `yaml:"env_http_headers"`
	StartupTimeout    time.Duration     `yaml:"startup_timeout_sec"`
	ToolTimeout       time.Duration     `yaml:"tool_timeout_sec"`
	StartupTimeoutMs  int64
	Scopes            Words
}

// Validate moves Codex's keys to the shared ones, and checks those.
func (c *codexServer) Validate() error {
	c.Timeout, c.OAuthScopes = c.ToolTimeout, c.Scopes
	c.ConnectTimeout = cmp.Or(c.StartupTimeout, time.Duration(c.StartupTimeoutMs)*time.Millisecond)
	c.Headers.Named = merged(c.Headers.Named, c.HTTPHeaders)
	for _, name := range c.EnvVars {
		if value, isSet := os.LookupEnv(name); isSet {
			c.Env = merged(map[string]string{name: value}, c.Env)
		}
	}
	for header, name := range c.EnvHTTPHeaders {
		if value, err := expand("${" + name + "}"); err == nil { // Codex leaves out one that is not set
			c.Headers.Named = merged(c.Headers.Named, map[string]string{header: value})
		}
	}
	if c.BearerTokenEnvVar != "" {
		value, err := expand("Bearer ${" + c.BearerTokenEnvVar + "}")
		if err != nil {
			return fmt.Errorf("the environment variable %s is not set", c.BearerTokenEnvVar)
		}
		c.Headers.Named = merged(c.Headers.Named, map[string]string{"Authorization": value})
	}
	return errors.Join(c.Headers.Validate(), c.serverEntry.Validate())
}

// withCodex adds the servers of a trusted file whose names are still free.
func (s Settings) withCodex(f ProjectFile, trusted bool) (_ Settings, wantsTrust bool, err error) {
	doc, err := readCodex(f)
	if err != nil {
		return s, false, err
	}
	var entries map[string]codexServer
	if trusted {
		skipped := func(err error) {
			fault, _ := errors.AsType[*yamlfile.Error](err)
			doc.unusedKeys = append(doc.unusedKeys, "mcp_servers."+fault.Path)
		}
		if err := (yamlfile.File{Name: f.Path, Data: doc.servers, Skipped: skipped}).Decode(&entries); err != nil {
			return s, false, err
		}
	}
	servers := map[string]Server{}
	for name, entry := range entries {
		if fault, ok := errors.AsType[*yamlfile.Error](entry.err); ok { // its line is that of the JSON
			entry.err = fmt.Errorf("%s: mcp_servers.%s: %w", f.Path, fault.Path, fault.Err)
		}
		servers[name] = entry.server(name)
	}
	s.MCPServers = merged(withDefaultDir(f.folder(), servers), s.MCPServers)
	if len(doc.unusedKeys) > 0 {
		s.Unused = append(slices.Clip(s.Unused), fmt.Sprintf("%s: belay does not use %s.", f.Path, strings.Join(doc.unusedKeys, ", ")))
	}
	if doc.isReadOnly {
		s.Unused = append(slices.Clip(s.Unused), f.Path+": its read-only sandbox_mode restricts Codex, and not belay; set mode: plan for that.")
	}
	s.Digest += fmt.Sprint(digest(doc.servers), doc.unusedKeys, trusted)
	return s, !trusted && doc.servers != nil, nil
}
