package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/redact"
)

// A serverEntry has the keys of both shapes in which people write a server.
type serverEntry struct {
	Type          string
	Command       command
	Args          []string
	Env           map[string]string
	Environment   map[string]string
	URL           string `yaml:"url"`
	Headers       map[string]string
	TasksMode     TasksMode
	ExcludedTools []string

	err error
}

// A command is a program, or a list of a program and its arguments.
type command []string

func (c *command) UnmarshalText(text []byte) error {
	*c = command{strings.TrimSpace(string(text))}
	return nil
}

// UnmarshalText reads a mode in any case, and with any spaces.
func (m *TasksMode) UnmarshalText(text []byte) error {
	*m = cmp.Or(TasksMode(keyword(string(text))), TasksAuto)
	if *m != TasksAuto && *m != TasksNever && *m != TasksAlways {
		return fmt.Errorf("unknown mode %q; use auto, never or always", text)
	}
	return nil
}

func (e *serverEntry) Disable(err error) { e.err = err }

func (e *serverEntry) Validate() error {
	e.URL = strings.TrimSpace(e.URL)
	local, remote := len(e.Command) > 0 && e.Command[0] != "", e.URL != ""
	switch {
	case local && remote:
		return errors.New("a server has a command or a url, not both")
	case !local && !remote:
		return errors.New("a server needs a command or a url")
	case e.Env != nil && e.Environment != nil:
		return errors.New("env and environment mean the same; keep one of them")
	}
	return errors.Join(e.checkType(local), checkURL("url", e.URL), checkHeaders(e.Headers))
}

func (e *serverEntry) checkType(local bool) error {
	switch keyword(e.Type) {
	case "":
	case "local", "stdio":
		if !local {
			return fmt.Errorf("a server of type %q needs a command, not a url", e.Type)
		}
	case "remote", "http", "streamable-http", "streamablehttp":
		if local {
			return fmt.Errorf("a server of type %q needs a url, not a command", e.Type)
		}
	default:
		return fmt.Errorf("unknown type %q; use local (stdio) or remote (streamable HTTP)", e.Type)
	}
	return nil
}

func (e *serverEntry) server(name string) Server {
	s := Server{
		Name: name, Env: e.Env, URL: e.URL, Headers: e.Headers,
		TasksMode: cmp.Or(e.TasksMode, TasksAuto), ExcludedTools: e.ExcludedTools, Err: e.err,
	}
	if e.Environment != nil {
		s.Env = e.Environment
	}
	redact.Values(s.Env)
	if e.URL == "" {
		for _, word := range slices.Concat(e.Command, e.Args) {
			s.Command = append(s.Command, expandHome(word))
		}
	}
	return s
}
