package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/redact"
)

// A Server is an MCP server, whichever format its entry had. It has a Command or a URL. A zero duration
// means its default.
type Server struct {
	Name string
	// Command is the program and its arguments.
	Command []string
	Env     map[string]string
	// EnvFile and Dir may be relative to the session's folder.
	EnvFile, Dir string

	URL string
	// SSE is set for the transport that came before streamable HTTP.
	SSE      bool
	Headers  map[string]string
	CABundle string
	Insecure bool
	OAuth    OAuth

	Disabled                           bool
	Timeout, ConnectTimeout, Keepalive time.Duration
	TasksMode                          TasksMode
	// AllowedTools is nil if all tools are allowed.
	AllowedTools, ExcludedTools []string
	// Parallel is nil if only read-only calls may run side by side.
	Parallel *bool
	Sampling Sampling

	// Err says why the entry cannot be used. It is reported when the server is needed.
	Err error
}

// OAuth says how belay identifies itself to a server's authorization server.
type OAuth struct {
	Disabled     bool   `yaml:"-"`
	ClientID     string `yaml:"clientId"`
	ClientSecret string
	Scopes       Words
	// ClientMetadataURL is the address of a client ID metadata document.
	ClientMetadataURL string `yaml:"clientMetadataUrl"`
	// CallbackPort is for a client that is registered with a fixed redirect.
	CallbackPort int
}

// Validate hides the secret from errors.
func (o *OAuth) Validate() error {
	redact.Secret(o.ClientSecret)
	return checkURL("clientMetadataUrl", o.ClientMetadataURL)
}

// Sampling bounds a server's use of the model. A zero number means its default.
type Sampling struct {
	Enabled           *bool
	Model             string
	AllowedModels     Words
	MaxTokens         int
	Timeout           time.Duration
	RequestsPerMinute int
	MaxToolRounds     *int
}

// Validate refuses a limit that nothing could meet.
func (s *Sampling) Validate() error {
	if s.MaxTokens < 0 || s.RequestsPerMinute < 0 || s.MaxToolRounds != nil && *s.MaxToolRounds < 0 {
		return errors.New("a limit cannot be negative")
	}
	return nil
}

// Off reports whether the user has switched sampling off.
func (s Sampling) Off() bool { return s.Enabled != nil && !*s.Enabled }

// TasksMode says when a server's tools are called as tasks.
type TasksMode string

// These are the modes. The empty one means TasksAuto.
const (
	TasksAuto   TasksMode = "auto"
	TasksNever  TasksMode = "never"
	TasksAlways TasksMode = "always"
)

// UnmarshalText reads a mode in any case, and with any spaces.
func (m *TasksMode) UnmarshalText(text []byte) error {
	*m = cmp.Or(TasksMode(keyword(string(text))), TasksAuto)
	if *m != TasksAuto && *m != TasksNever && *m != TasksAlways {
		return fmt.Errorf("unknown mode %q; use auto, never or always", text)
	}
	return nil
}

// MalwareCheck says where npx and uvx packages are looked up.
type MalwareCheck struct {
	Enabled bool
	URL     string `yaml:"url"`
}

// UnmarshalText reads the short form, a plain true or false.
func (m *MalwareCheck) UnmarshalText(text []byte) error {
	switch keyword(string(text)) {
	case "true", "on", "yes":
		m.Enabled = true
	case "false", "off", "no":
		m.Enabled = false
	default:
		return fmt.Errorf("%q is not true, false or {url: …}", text)
	}
	return nil
}

// Validate checks the address.
func (m *MalwareCheck) Validate() error { return checkURL("url", m.URL) }

// ReadCABundle returns the content of the entry's caBundle.
func (s Server) ReadCABundle() ([]byte, error) { return paths.ReadRegular(s.CABundle, maxOwnFile) }
