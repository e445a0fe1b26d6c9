package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// A ProjectFile is a settings file that goes on top of the user's own, as it was read. It is a
// repository's, or one that the user keeps for another agent.
type ProjectFile struct {
	Path string
	Data []byte
}

// A format says which program a file was written for.
type format int

const (
	belayFormat  format = iota // .belay/config.yaml, and .mcp.json
	editorFormat               // Cursor's and VS Code's lists of servers
	claudeFormat
	codexFormat
)

func (f ProjectFile) format() format {
	switch name := filepath.Base(f.Path); {
	case name == "mcp.json":
		return editorFormat
	case name == "config.toml":
		return codexFormat
	case strings.HasSuffix(name, "settings.json") || name == "settings.local.json":
		return claudeFormat
	}
	return belayFormat
}

// Foreign reports whether the file was written for another program.
func (f ProjectFile) Foreign() bool { return f.format() != belayFormat }

// ProjectPaths returns where the settings files for these folders would be. belay's own come first, in
// order of rising precedence. Other programs' follow in order of falling precedence, since they only add
// servers whose names are still free, and a mode where there is none.
func ProjectPaths(folders []string) (all []string) {
	for _, folder := range folders {
		all = append(all, filepath.Join(folder, ".mcp.json"), filepath.Join(folder, ".belay", "config.yaml"))
	}
	for _, folder := range slices.Backward(folders) {
		for name := range strings.FieldsSeq(".cursor/mcp.json .vscode/mcp.json .codex/config.toml .claude/settings.local.json .claude/settings.json") {
			all = append(all, filepath.Join(folder, filepath.FromSlash(name)))
		}
	}
	for _, path := range everyProjectsPaths() {
		if filepath.IsAbs(path) && !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all
}

// WatchedPaths is [ProjectPaths] without those whose watch would be one of a busy folder of the system's.
func WatchedPaths(folders []string) []string {
	return slices.DeleteFunc(ProjectPaths(folders), func(path string) bool {
		return slices.Contains(everyProjectsPaths(), path) && paths.IsGone(filepath.Dir(path))
	})
}

// everyProjectsPaths returns where other agents keep the user's settings, and an administrator's.
func everyProjectsPaths() []string {
	managed := "/etc/claude-code"
	switch runtime.GOOS {
	case "darwin":
		managed = "/Library/Application Support/ClaudeCode"
	case "windows":
		managed = `C:\Program Files\ClaudeCode`
	}
	return []string{
		filepath.Join(paths.CodexHome(), "config.toml"), filepath.Join(paths.ClaudeHome(), "settings.json"), filepath.Join(managed, "managed-settings.json"),
	}
}

// readProjectFile returns a file with no Data if there is none.
func readProjectFile(path string) (f ProjectFile, err error) {
	f.Path = path
	f.Data, err = paths.ReadRegular(path, maxProjectFile)
	if errors.Is(err, fs.ErrNotExist) || err != nil && f.Foreign() && paths.IsGone(filepath.Dir(path)) {
		return f, nil
	}
	return f, err
}

// folder is what the file's relative paths are resolved against. It is empty for one that holds in every project.
func (f ProjectFile) folder() string {
	dir := filepath.Dir(f.Path)
	switch {
	case slices.Contains(everyProjectsPaths(), f.Path):
		return ""
	case filepath.Base(f.Path) == "config.yaml" || f.Foreign():
		return filepath.Dir(dir)
	}
	return dir
}

// Trusted returns what the user's trust is for. That is the whole file, unless it is another agent's with
// parts that belay does not use: those may hold keys, and that agent keeps rewriting them.
func (f ProjectFile) Trusted() []byte {
	switch f.format() {
	case claudeFormat:
		all, _ := claudeTrusted(f)
		return all
	case codexFormat:
		return codexTrusted(f)
	}
	return f.Data
}

// Digest is a hash of [ProjectFile.Trusted].
func (f ProjectFile) Digest() string { return digest(f.Trusted()) }

// hooks returns the hooks of a file of Claude Code's as a file of their own, whose trust is stored apart.
func (f ProjectFile) hooks() ProjectFile {
	_, hooks := claudeTrusted(f)
	return ProjectFile{Path: f.Path + "#hooks", Data: hooks}
}

// readableJSON indents JSON, and takes the escapes off characters such as & and >.
func readableJSON(data []byte) []byte {
	var value any
	if json.Unmarshal(data, &value) != nil {
		return data
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it was JSON
	return out.Bytes()
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// WhatIsLeftOut says what does not apply while the file is not trusted, as the start of a sentence.
func (f ProjectFile) WhatIsLeftOut() string {
	if f.format() == claudeFormat {
		return f.Path + ": its new allow rules and hooks are left out"
	}
	return f.Path + " is left out"
}
