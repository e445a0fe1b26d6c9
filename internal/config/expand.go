package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// The prefixes are those of Cursor and VS Code, and of kit.
var variable = plaintext.LazyRegexp(`\$(\$?)\{(?:env:(?://)?)?([A-Za-z_]\w*|input:[\w.-]+|/)(:-([^}]*))?\}`)

// expand replaces ${VAR} and ${VAR:-default}. $${VAR} stands for a plain
// ${VAR}, and any other dollar sign is text: passwords and scripts have them.
func expand(text string) (string, error) {
	var (
		unset  error
		values []string
	)
	text = variable().ReplaceAllStringFunc(text, func(reference string) string {
		match := variable().FindStringSubmatch(reference)
		escaped, name, hasDefault, fallback := match[1] != "", match[2], match[3] != "", match[4]
		switch input, isInput := strings.CutPrefix(name, "input:"); {
		case escaped:
			return reference[1:]
		case name == "workspaceFolder" || name == "workspaceFolderBasename":
			return reference // see InFolder
		case name == "userHome":
			return paths.Home("~")
		case name == "pathSeparator" || name == "/":
			return string(filepath.Separator)
		case isInput: // VS Code would ask for it
			name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(input))
		}
		value, ok := os.LookupEnv(name)
		if !ok && !hasDefault && unset == nil {
			unset = fmt.Errorf("the environment variable %s is not set; set it where belay starts, or write ${%[1]s:-default}", name)
		}
		if redact.Sensitive(name) {
			redact.Secret(value)
		}
		values = append(values, value)
		return cmp.Or(value, fallback)
	})
	if values != nil {
		expansions.Store(text, values)
	}
	return text, unset
}

// expansions maps each text that expand has returned to the variables' values in it, since expand is not
// told which key a text belongs to.
var expansions sync.Map

// hideVariables registers as secrets the variables' values that were expanded into text, whatever their
// names.
func hideVariables(text string) {
	if values, ok := expansions.Load(text); ok {
		redact.Secret(values.([]string)...)
	}
}

// InFolder returns the entry for a session that works in dir.
func (s Server) InFolder(dir string) Server {
	fill := strings.NewReplacer("${workspaceFolder}", dir, "${workspaceFolderBasename}", filepath.Base(dir)).Replace
	command, env := s.Command, s.Env
	s.Command, s.Env, s.Dir, s.EnvFile = nil, nil, fill(s.Dir), fill(s.EnvFile)
	for _, word := range command {
		s.Command = append(s.Command, fill(word))
	}
	for name, value := range env {
		if s.Env == nil {
			s.Env = map[string]string{}
		}
		s.Env[name] = fill(value)
	}
	return s
}
