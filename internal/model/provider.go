package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/redact"
)

// ErrNoKey is wrapped by the errors that a key would mend.
var ErrNoKey = errors.New("no API key")

// A builtin is a provider that needs no entry in the settings. Its name is its type.
type builtin struct {
	name, model, url, urlVar string
	keyVars                  []string
}

// In order of preference.
var builtins = []builtin{
	{config.Anthropic, "claude-sonnet-4-6", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", []string{"ANTHROPIC_API_KEY"}},
	{config.OpenAI, "gpt-5.6-sol", "https://api.openai.com/v1", "OPENAI_BASE_URL", []string{"OPENAI_API_KEY"}},
	{config.Google, "gemini-3.1-pro-preview-customtools", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}},
}

func builtinNamed(name string) (builtin, bool) {
	for _, b := range builtins {
		if b.name == name {
			return b, true
		}
	}
	return builtin{}, false
}

// A provider is an entry of the settings, completed from the environment.
type provider struct {
	config.Provider
	name string
	// keySource tells the user where the key is set.
	keySource string
	// usual is the model to take when the entry lists none.
	usual string
}

// names lists the providers in order of preference.
func names(s config.Settings) []string {
	all := slices.Sorted(maps.Keys(s.Providers))
	for _, b := range builtins {
		if !slices.Contains(all, b.name) {
			all = append(all, b.name)
		}
	}
	return all
}

func resolve(s config.Settings, name string) (provider, error) {
	entry, configured := s.Providers[name]
	p := provider{Provider: entry, name: name, keySource: "providers." + name + ".apiKey in config.yaml"}
	if _, ok := builtinNamed(name); ok {
		p.Type = cmp.Or(p.Type, name)
	} else if !configured {
		return p, fmt.Errorf("unknown provider %q; use one of %s, or add it to providers in config.yaml", name, strings.Join(names(s), ", "))
	}
	if p.Err != nil {
		return p, fmt.Errorf("provider %s: %w", name, p.Err)
	}
	p.Type = cmp.Or(p.Type, config.OpenAICompat)
	needsKey := false
	// The usual key goes to the usual address, or where its namesake points.
	if b, ok := builtinNamed(p.Type); ok && (name == b.name || p.BaseURL == "") {
		needsKey = p.BaseURL == "" || strings.TrimRight(p.BaseURL, "/") == b.url
		p.inherit(b)
	}
	redact.Secret(p.APIKey)
	switch {
	case p.BaseURL == "":
		return p, fmt.Errorf("provider %s has no address; set providers.%[1]s.baseUrl in config.yaml", name)
	case needsKey && p.APIKey == "":
		return p, fmt.Errorf("%w for %s; set %s", ErrNoKey, name, p.keySource)
	}
	return p, nil
}

func (p *provider) inherit(b builtin) {
	p.usual, p.BaseURL = b.model, cmp.Or(p.BaseURL, os.Getenv(b.urlVar), b.url)
	if p.APIKey != "" {
		return
	}
	p.keySource = b.keyVars[0] + " in the environment, or " + p.keySource
	for _, name := range b.keyVars {
		if p.APIKey = strings.TrimSpace(os.Getenv(name)); p.APIKey != "" {
			p.keySource = name
			return
		}
	}
}

func (p *provider) models() []string {
	if len(p.Models) == 0 && p.usual != "" {
		return []string{p.usual}
	}
	return slices.Sorted(maps.Keys(p.Models))
}

// lookup returns the provider and the model's id, which may have slashes itself.
func lookup(s config.Settings, ref string) (provider, string, error) {
	name, id, _ := strings.Cut(ref, "/")
	if name == "" || id == "" {
		return provider{}, "", fmt.Errorf("the model %q is not of the form provider/model, such as anthropic/%s", ref, builtins[0].model)
	}
	p, err := resolve(s, name)
	// fantasy would turn to Vertex for these, and Google's key would go along.
	if err == nil && p.Type == config.Google && (strings.Contains(id, "claude") || strings.Contains(id, "anthropic")) {
		err = fmt.Errorf("the model %q needs a provider of type anthropic", ref)
	}
	return p, id, err
}
