package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/redact"
)

// A serverEntry has the keys of every format in which people write a server, so that one pasted from
// another program's settings works unchanged.
type serverEntry struct {
	Type, Transport  string
	Command          command
	Args             []string
	Env, Environment map[string]string
	EnvFile, Cwd     string

	URL       string `yaml:"url"`
	ServerURL string `yaml:"serverUrl"`
	Headers   headers
	CABundle  string `yaml:"caBundle"`
	SSLVerify *bool  `yaml:"sslVerify"`

	OAuth             OAuth `yaml:"oauth"`
	Auth              OAuth
	NoOAuth           bool   `yaml:"noOAuth"`
	OAuthClientID     string `yaml:"oauthClientId"`
	OAuthClientSecret string `yaml:"oauthClientSecret"`
	OAuthScopes       Words  `yaml:"oauthScopes"`

	Enabled                            *bool
	Disabled                           bool
	Timeout, ConnectTimeout, Keepalive time.Duration
	TasksMode                          TasksMode
	AllowedTools, ExcludedTools        Words
	Parallel                           *bool
	Sampling                           Sampling

	// These are other programs' names for the lists of tools.
	IncludeTools, EnabledTools, ExcludeTools, DisabledTools Words
	Tools                                                   toolLists

	// These mean something only to other programs. In particular, a pasted entry grants nothing.
	Name, Description, Source, Settings, Version, Gallery, Dev, AutoApprove, AlwaysAllow json.RawMessage
	AlwaysLoad, Remote, Trust, Options                                                   json.RawMessage
	// These ask for something that belay cannot do, and that would be wrong to ignore.
	HeadersHelper  string
	SandboxEnabled bool

	err error
}

// Words is a list, which may be written as one text with spaces or commas.
type Words []string

// UnmarshalText splits the text.
func (w *Words) UnmarshalText(text []byte) error {
	*w = strings.Fields(strings.ReplaceAll(string(text), ",", " "))
	return nil
}

// toolLists are the tools to allow and to hide, or a plain list of those to allow.
type toolLists struct {
	List             Words `yaml:",list"`
	Include, Exclude Words
}

// A command is a program, a list of a program and its arguments, or Zed's object.
type command struct {
	List []string `yaml:",list"`
	Path string
	Args []string
	Env  map[string]string
}

func (c *command) UnmarshalText(text []byte) error {
	c.Path = strings.TrimSpace(string(text))
	return nil
}

func (c command) argv() []string {
	if c.Path == "" {
		return c.List
	}
	return append([]string{c.Path}, c.Args...)
}

// headers are names and values, or kit's list of "Name: value".
type headers struct {
	Lines []string          `yaml:",list"`
	Named map[string]string `yaml:",map"`
}

func (h *headers) Validate() error {
	for _, line := range h.Lines {
		hideVariables(line)
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return errors.New(`a header in a list is written "Name: value"`)
		}
		if h.Named == nil {
			h.Named = map[string]string{}
		}
		h.Named[strings.TrimSpace(name)] = value
	}
	return checkHeaders(h.Named)
}

func (e *serverEntry) Disable(err error) { e.err = err }

func (e *serverEntry) Validate() error {
	e.URL, e.Type = strings.TrimSpace(cmp.Or(e.URL, e.ServerURL)), cmp.Or(e.Transport, e.Type)
	argv := e.Command.argv()
	local, remote := len(argv) > 0 && argv[0] != "", e.URL != ""
	switch {
	case local && remote:
		return errors.New("a server has a command or a url, not both")
	case !local && !remote && (e.Settings != nil || keyword(e.Type) == "builtin"):
		e.err = errors.New("it is a part of another program, and has no command or url")
		return nil
	case e.HeadersHelper != "":
		e.err = errors.New("belay runs no headersHelper: give its headers, with ${VAR} for secrets")
		return nil
	case e.SandboxEnabled:
		e.err = errors.New("belay has no sandbox for servers: remove sandboxEnabled to run it without")
		return nil
	case !local && !remote:
		return errors.New("a server needs a command or a url")
	case e.Env != nil && e.Environment != nil:
		return errors.New("env and environment mean the same; keep one of them")
	case len(e.AllowedTools) > 0 && len(e.ExcludedTools) > 0:
		return errors.New("a server has allowedTools or excludedTools, not both")
	case len(e.allowLists()) > 1:
		return errors.New("allowedTools, includeTools, enabledTools and tools.include mean the same; keep one of them")
	}
	return errors.Join(e.checkType(local), checkURL("url", e.URL))
}

func (e *serverEntry) allowLists() []Words {
	all := []Words{e.AllowedTools, e.IncludeTools, e.EnabledTools, e.Tools.Include, e.Tools.List}
	return slices.DeleteFunc(all, func(list Words) bool { return len(list) == 0 })
}

func (e *serverEntry) checkType(local bool) error {
	switch keyword(e.Type) {
	case "":
	case "local", "stdio":
		if !local {
			return fmt.Errorf("a server of type %q needs a command, not a url", e.Type)
		}
	case "remote", "http", "streamable", "streamable-http", "streamable_http", "streamablehttp", "sse":
		if local {
			return fmt.Errorf("a server of type %q needs a url, not a command", e.Type)
		}
	default:
		return fmt.Errorf("unknown type %q; use local (stdio), remote (streamable HTTP) or sse", e.Type)
	}
	return nil
}

func (e *serverEntry) server(name string) Server {
	s := Server{
		Name: name, Env: e.Env, EnvFile: e.EnvFile, Dir: e.Cwd,
		URL: e.URL, SSE: keyword(e.Type) == "sse", Headers: e.Headers.Named, OAuth: e.oauth(),
		CABundle: paths.Home(e.CABundle), Insecure: e.SSLVerify != nil && !*e.SSLVerify,
		Disabled: e.Disabled || e.Enabled != nil && !*e.Enabled,
		Timeout:  e.Timeout, ConnectTimeout: e.ConnectTimeout, Keepalive: e.Keepalive, TasksMode: cmp.Or(e.TasksMode, TasksAuto),
		ExcludedTools: slices.Concat(e.ExcludedTools, e.ExcludeTools, e.DisabledTools, e.Tools.Exclude),
		Parallel:      e.Parallel, Sampling: e.Sampling, Err: e.err,
	}
	if lists := e.allowLists(); len(lists) > 0 {
		s.AllowedTools = lists[0]
	}
	for _, env := range []map[string]string{e.Environment, e.Command.Env} {
		if len(env) > 0 {
			s.Env = env
		}
	}
	redact.Values(s.Env)
	if e.URL == "" {
		for _, word := range slices.Concat(e.Command.argv(), e.Args) {
			s.Command = append(s.Command, paths.Home(word))
		}
		redact.Arguments(s.Command)
	}
	return s
}

func (e *serverEntry) oauth() OAuth {
	o := e.OAuth
	o.Disabled = e.NoOAuth
	o.ClientID = cmp.Or(o.ClientID, e.Auth.ClientID, e.OAuthClientID)
	o.ClientSecret = cmp.Or(o.ClientSecret, e.Auth.ClientSecret, e.OAuthClientSecret)
	o.Scopes = slices.Concat(o.Scopes, e.Auth.Scopes, e.OAuthScopes)
	redact.Secret(o.ClientSecret)
	return o
}
