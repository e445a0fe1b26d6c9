package config

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/plaintext"
)

// maxNotices bounds the notices about the skipped keys of a project's files.
const maxNotices = 20

// skipper returns the [yamlfile.File.Skipped] of a project's file, which adds to the notices. Other
// programs write to a server file too, so an unknown key is no error there. In config.yaml it is a typo.
func (s *Settings) skipper(path string) func(error) {
	if !strings.HasSuffix(filepath.Base(path), "mcp.json") {
		return nil
	}
	return func(err error) {
		text, _, _ := strings.Cut(err.Error(), "; the keys here are") // the list has dozens
		if len(s.Notices) < maxNotices {
			s.Notices = append(slices.Clip(s.Notices), "A key is skipped: "+text)
		}
	}
}

// A serverList says how a project's file holds its servers.
type serverList struct {
	// alone is set if the file can hold nothing but servers, and bare if it lacks the outer key.
	alone, bare bool
	hasEntries  bool
	err         error
}

var (
	outerKey = plaintext.LazyRegexp(`(?i)^(mcp|context)?[-_ ]?servers$`)
	// notAServer matches the keys that may stand beside the servers of a bare file, and the one other
	// setting that has a url.
	notAServer = plaintext.LazyRegexp(`(?i)^(\$schema|inputs|malware[-_ ]?check)$`)
)

// findServerList expands nothing, so the file need not be trusted.
func findServerList(f ProjectFile) serverList {
	if !f.Foreign() && filepath.Base(f.Path) != ".mcp.json" {
		return serverList{}
	}
	var top map[string]json.RawMessage
	list := serverList{err: yamlfile.File{Name: f.Path, Data: f.Data, Skipped: func(error) {}}.Decode(&top)}
	wrapped := false
	for key, value := range top {
		if !notAServer().MatchString(key) {
			wrapped = wrapped || outerKey().MatchString(key)
			list.bare = list.bare || isServer(value)
			list.hasEntries = list.hasEntries || len(value) > len("{}") && string(value) != "null"
		}
	}
	list.bare = list.bare && !wrapped
	list.alone = list.bare || f.Foreign()
	return list
}

func isServer(value json.RawMessage) bool {
	var entry struct{ Command, URL, ServerURL json.RawMessage }
	_ = json.Unmarshal(value, &entry) // on failure it is not a server
	isNamed := func(v json.RawMessage) bool { return len(v) > 0 && v[0] != '{' }
	return isNamed(entry.Command) || isNamed(entry.URL) || isNamed(entry.ServerURL)
}

// withServers adds the servers of a trusted file that holds nothing else.
func (s Settings) withServers(f ProjectFile, bare bool) (Settings, error) {
	var doc struct {
		serverLists
		MCP serverLists `yaml:"mcp"` // as in VS Code's settings
	}
	top, err := s, error(nil)
	file := yamlfile.File{Name: f.Path, Data: f.Data, Expand: expand, Skipped: top.skipper(f.Path)}
	if bare {
		err = file.Decode(&doc.MCPServers)
		maps.DeleteFunc(doc.MCPServers, func(key string, _ serverEntry) bool { return notAServer().MatchString(key) })
	} else {
		err = file.Decode(&doc)
	}
	if err != nil {
		return s, err
	}
	servers := withDefaultDir(f.folder(), merged(doc.MCP.servers(), doc.servers()))
	top.Digest += f.Digest()
	if !f.Foreign() {
		top.MCPServers = merged(s.MCPServers, servers)
		return top, nil
	}
	for name, server := range servers {
		servers[name] = server.InFolder(f.folder()) // to that editor, this is the workspace
	}
	top.MCPServers = merged(servers, s.MCPServers)
	return top, nil
}
