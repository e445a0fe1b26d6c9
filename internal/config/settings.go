// Package config reads belay's settings: it knows where their files are, and what makes them valid.
package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/permission"
)

// Settings are the user's choices, with defaults filled in.
type Settings struct {
	// Model is "provider/model", or empty to take the first provider with a key.
	Model string
	// FallbackModel, if set, is used while the session's model is unavailable.
	FallbackModel string
	// KeepWorking makes `belay acp` keep its sessions in a host.
	KeepWorking  bool
	Providers    map[string]Provider
	MCPServers   map[string]Server
	MalwareCheck MalwareCheck
	Hooks        Hooks
	// Notices name the keys that were skipped in a project's server files.
	Notices []string
	// Unused says what belay cannot honour of other agents' settings.
	Unused []string
	// Sources are the files that these came from, beside the user's own.
	Sources []Source
	// Digest changes whenever the files that these came from do.
	Digest string
	Limits Limits
	// Secrets holds the keys that `belay login` stored.
	Secrets secrets.Store
	// CatalogueDir holds what `belay models --refresh` fetched.
	CatalogueDir string
	Tasks        Tasks
	// Mode is the one that sessions start in, or empty.
	Mode permission.Mode
	// modeIsBorrowed is set if Mode comes from another agent's settings.
	modeIsBorrowed bool
	Permissions    Permissions
	Sandbox        Sandbox
	// Jobs are served to each session as the MCP server "jobs".
	Jobs Jobs
	// LanguageServers add to the built-in ones, change them or turn them off.
	LanguageServers LanguageServers
	Worktree        Worktree
}

// Worktree says how a new worktree is made ready for work.
type Worktree struct {
	// Setup is a shell command, or empty. Its variables are left to the shell.
	Setup string
}

// Permissions are the rules that apply in every session. Deny wins.
type Permissions struct {
	Allow, Deny []permission.Rule
	// Ask comes only from Claude Code's settings.
	Ask []permission.Rule `yaml:"-"`
}

// merge adds a file's rules, whose paths are resolved against dir unless that is empty. Those that restrict
// also apply relative to the session's folders.
func (p Permissions) merge(more Permissions, dir string) Permissions {
	all := Permissions{slices.Concat(p.Allow, more.Allow), slices.Concat(p.Deny, more.Deny), slices.Concat(p.Ask, more.Ask)}
	if dir == "" {
		return all
	}
	for i, r := range more.Allow {
		all.Allow[len(p.Allow)+i] = r.From(dir)
	}
	all.Deny, all.Ask = append(all.Deny, anchored(more.Deny, dir)...), append(all.Ask, anchored(more.Ask, dir)...)
	return all
}

// anchored returns the rules that have relative paths, resolved against dir.
func anchored(rules []permission.Rule, dir string) (all []permission.Rule) {
	for _, r := range rules {
		if own := r.From(dir); own != r {
			all = append(all, own)
		}
	}
	return all
}

// A Provider is a service that runs models.
type Provider struct {
	Type    string
	BaseURL string `yaml:"baseUrl"`
	APIKey  string `yaml:"apiKey"`
	Headers map[string]string
	Models  map[string]Model
	// API is ChatAPI or ResponsesAPI, or empty for the type's default.
	API string `yaml:"api"`
	// Region is Bedrock's.
	Region string
	// Err says why the entry cannot be used. It is reported when the provider is needed.
	Err error `yaml:"-"`
}

// Model describes one model of a provider.
type Model struct {
	ContextWindow int64
	MaxTokens     int64
	Name          string
	Images        *bool
	// Efforts are the levels of reasoning that it accepts, and Effort is the default.
	Efforts Words
	Effort  string
	Price   *Price
	// LoadedWindow is the context with which Ollama has loaded it, or zero. It changes when Ollama restarts.
	LoadedWindow int64 `yaml:"-"`
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
	// Tiers are the prices for longer prompts, in rising order. Nil leaves them to what belay knows of the model.
	Tiers []PriceTier `json:"tiers,omitempty"`
}

// A PriceTier is the price of a whole request whose prompt has more than Above tokens. A price of the
// cache that is left out keeps its ratio to Input.
type PriceTier struct {
	Above      int64   `json:"above"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
}

// Limits bound the work with the model. Zero Steps or Cost is no limit.
type Limits struct {
	// Steps counts a turn's requests, and Cost a session's US dollars.
	Steps   uint32
	Cost    float64
	Retries uint32
	// UnwatchedSteps counts the requests since the user left. Zero is no limit.
	UnwatchedSteps uint32
	// CompactAt is the size of a request, in tokens, above which older messages are summarised however
	// large the model's window is. Zero leaves that to the window.
	CompactAt uint32
	// KeepResults is how many tokens of the newest results are never cleared. Zero clears nothing.
	KeepResults uint32
	// Stall is how long a reply may send nothing.
	Stall time.Duration
}

// Tasks says how slow calls are followed.
type Tasks struct {
	// YieldAfter is how long a call runs before it moves to the background.
	YieldAfter time.Duration
	// PollInterval applies when the server names none.
	PollInterval    time.Duration
	MaxPollInterval time.Duration
	// Timeout counts from a task's last change. Zero is none.
	Timeout time.Duration
	// TTL is how long servers are asked to keep a task. Zero leaves it to them.
	TTL time.Duration `yaml:"ttl"`
	// Turn says what a turn in an ACP v1 editor does once only its tasks are left.
	Turn TurnPolicy
}

// A TurnPolicy says whether a turn waits for its background tasks.
type TurnPolicy string

// These are the policies. The empty one means TurnAuto.
const (
	TurnAuto TurnPolicy = "auto" // decide by the editor's name
	TurnEnd  TurnPolicy = "end"
	TurnWait TurnPolicy = "wait"
)

// UnmarshalText reads a policy in any case.
func (p *TurnPolicy) UnmarshalText(text []byte) error {
	*p = TurnPolicy(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains([]TurnPolicy{TurnAuto, TurnEnd, TurnWait}, *p) {
		return fmt.Errorf("unknown value %q; use auto, end or wait", text)
	}
	return nil
}
