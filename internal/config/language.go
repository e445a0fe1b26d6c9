package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// LanguageServers are the entries of the settings, by name.
type LanguageServers map[string]LanguageServer

// everyServer is the entry that stands for `languageServers: false`.
const everyServer = "*"

// A LanguageServer is a program that finds errors in one language's files.
type LanguageServer struct {
	Command []string
	// Extensions say which files it is for. It serves those in or below a folder
	// that holds a file named in Markers.
	Extensions, Markers []string
	// Language is the protocol's name for the files' language, if belay cannot tell it.
	Language string
	Env      map[string]string
	// Options are the server's initializationOptions.
	Options json.RawMessage

	Name string `yaml:"-"`
	Off  bool   `yaml:"-"`
	// Optional is set for a built-in default, whose program may not be installed.
	Optional bool `yaml:"-"`
	// Dir is the folder that a project's relative command is resolved against.
	Dir string `yaml:"-"`
}

var builtinServers = LanguageServers{
	"go": {Command: []string{"gopls"}, Extensions: []string{".go"}, Markers: []string{"go.mod", "go.work"}},
	"python": {
		Command: []string{"ty", "server"}, Extensions: []string{".py", ".pyi"},
		Markers: []string{"pyproject.toml", "ty.toml", "setup.py", "setup.cfg", "requirements.txt"},
	},
	"typescript": {
		Command: []string{"tsc", "--lsp", "--stdio"}, Extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"},
		Markers: []string{"tsconfig.json", "jsconfig.json"},
	},
	"rust": {
		Command: []string{"rust-analyzer"}, Extensions: []string{".rs"}, Markers: []string{"Cargo.toml"},
		Env: map[string]string{"RUSTUP_AUTO_INSTALL": "0"}, // or an edit could download a toolchain
	},
	"c": {
		Command: []string{"clangd", "--background-index=false"}, Extensions: []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"},
		// Without the project's flags, clangd reports false errors.
		Markers: []string{"compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd"},
	},
}

// Names returns those of the entries and of the built-in servers, whether or not they are on.
func (l LanguageServers) Names() []string { return slices.Sorted(maps.Keys(merged(builtinServers, l))) }

// UnmarshalText reads the false that turns every server off.
func (l *LanguageServers) UnmarshalText(text []byte) error {
	var all LanguageServer
	err := all.UnmarshalText(text)
	*l = LanguageServers{everyServer: all}
	return err
}

// UnmarshalText reads the false that turns a server off.
func (s *LanguageServer) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "false", "off", "no":
		s.Off = true
	case "true", "on", "yes":
	default:
		return fmt.Errorf("%q is neither false nor an entry such as {command: [gopls]}", text)
	}
	return nil
}

// Validate also registers the entry's secrets.
func (s *LanguageServer) Validate() error {
	redact.Values(s.Env)
	redact.Arguments(s.Command)
	if len(s.Command) > 0 && strings.TrimSpace(s.Command[0]) == "" {
		return errors.New("the command's first word is empty; name a program")
	}
	return nil
}

// serverName matches the names that a permission rule can refer to.
var serverName = plaintext.LazyRegexp(`^[\w-]{1,40}$`)

// maxLanguageServers bounds the entries of one file.
const maxLanguageServers = 64

// Validate refuses an entry that could never apply.
func (l *LanguageServers) Validate() error {
	if len(*l) > maxLanguageServers {
		return fmt.Errorf("there are %d entries, and the limit is %d", len(*l), maxLanguageServers)
	}
	for _, name := range slices.Sorted(maps.Keys(*l)) {
		switch s := (*l)[name].withDefaults(name); {
		case name == everyServer && len(s.Command) == 0:
		case !serverName().MatchString(name):
			return fmt.Errorf("%q is not a name; use up to 40 letters, digits, underscores and dashes", name)
		case !s.Off && (len(s.Command) == 0 || len(s.Extensions) == 0 || len(s.Markers) == 0):
			return fmt.Errorf("%s needs a command, extensions and markers, as in {command: [zls], extensions: [.zig], markers: [build.zig]}", name)
		}
	}
	return nil
}

// withDefaults fills what an entry leaves out from the built-in server of its name.
func (s LanguageServer) withDefaults(name string) LanguageServer {
	builtin := builtinServers[name]
	s.Name, s.Env = name, merged(builtin.Env, s.Env)
	if len(s.Command) == 0 {
		s.Command, s.Optional = builtin.Command, true
	}
	if len(s.Extensions) == 0 {
		s.Extensions = builtin.Extensions
	}
	if len(s.Markers) == 0 {
		s.Markers = builtin.Markers
	}
	return s
}

// Handles reports whether the server is for a file of this name.
func (s LanguageServer) Handles(path string) bool {
	extension := strings.TrimPrefix(filepath.Ext(path), ".")
	return extension != "" && slices.ContainsFunc(s.Extensions, func(e string) bool { return strings.EqualFold(strings.TrimLeft(e, "*."), extension) })
}

// InUse returns the enabled servers: those of the settings by name, and then the built-in ones.
func (l LanguageServers) InUse() (servers []LanguageServer) {
	if l[everyServer].Off {
		return nil
	}
	names := slices.Sorted(maps.Keys(l))
	if os.Getenv("BELAY_READY_LANGUAGE_SERVERS") != "off" {
		names = append(names, slices.Sorted(maps.Keys(builtinServers))...)
	}
	for i, name := range names {
		if name != everyServer && !l[name].Off && !slices.Contains(names[:i], name) {
			servers = append(servers, l[name].withDefaults(name))
		}
	}
	return servers
}

// merge adds a file's entries. Their relative commands are resolved against dir, unless that is empty.
func (l LanguageServers) merge(more LanguageServers, dir string) LanguageServers {
	for name, s := range more {
		s.Dir = dir
		more[name] = s
	}
	return merged(l, more)
}
