package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/redact"
)

// ErrNoKey is wrapped by the errors that an API key or a log-in would fix.
var ErrNoKey = errors.New("no API key")

// A builtin is a provider that needs no entry in the settings. Its name is its type.
type builtin struct {
	name, url, urlVar string
	// keyVars is empty for a server on the user's machine, and for the plan.
	keyVars []string
	// catalogue is its name in the catalogue, and model its default model.
	catalogue, model string
}

// builtins are in order of preference. Each default is the newest mid-priced model that the provider
// serves. Google's must accept free keys, which no Pro model does.
var builtins = []builtin{
	{config.Anthropic, "https://api.anthropic.com", "ANTHROPIC_BASE_URL", []string{"ANTHROPIC_API_KEY"}, "anthropic", "claude-sonnet-5-5"},
	{name: config.ChatGPT, model: "gpt-6.1-sol"}, // before openai, where the same model is billed
	{config.OpenAI, "https://api.openai.com/v1", "OPENAI_BASE_URL", []string{"OPENAI_API_KEY"}, "openai", "gpt-6.1-sol"},
	{config.Google, "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, "gemini", "gemini-3.8-flash"},
	{config.OpenRouter, "https://openrouter.ai/api/v1", "", []string{"OPENROUTER_API_KEY"}, "openrouter", "anthropic/claude-sonnet-5.5"},
	{config.Vercel, "https://ai-gateway.vercel.sh/v1", "", []string{"AI_GATEWAY_API_KEY"}, "vercel", "anthropic/claude-sonnet-5.5"},
	{config.Azure, "", "AZURE_OPENAI_ENDPOINT", []string{"AZURE_OPENAI_API_KEY"}, "azure", "gpt-6.1-sol"},
	{config.Bedrock, "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", []string{"AWS_BEARER_TOKEN_BEDROCK"}, "bedrock", "us.anthropic.claude-sonnet-5-5"},
	{name: config.Ollama, url: "http://127.0.0.1:11434", urlVar: "OLLAMA_HOST"},
	{name: config.LlamaCpp, url: "http://127.0.0.1:8080"},
	{name: config.LMStudio, url: "http://127.0.0.1:1234"},
}

func builtinNamed(name string) (builtin, bool) {
	if i := slices.IndexFunc(builtins, func(b builtin) bool { return b.name == name }); i >= 0 {
		return builtins[i], true
	}
	return builtin{}, false
}

// A provider is an entry of the settings, completed from the environment.
type provider struct {
	config.Provider
	name string
	// kind is the builtin of the provider's type, if there is one.
	kind builtin
	// stock is set if it serves that builtin's models, and named if the user has shown that they use it.
	stock, named bool
	// keySource tells the user where the key is set.
	keySource string
	// catalogueDir holds what [Refresh] has fetched.
	catalogueDir string
	// plan is nil unless the provider is a ChatGPT plan.
	plan *plan
}

// Names lists the providers in order of preference.
func Names(s config.Settings) []string {
	all := slices.Sorted(maps.Keys(s.Providers))
	for _, b := range builtins {
		if !slices.Contains(all, b.name) {
			all = append(all, b.name)
		}
	}
	return all
}

// HideStoredKeys registers for redaction the keys that `belay login` has stored.
// Those in the settings and the environment are registered as they are read.
func HideStoredKeys(ctx context.Context, s config.Settings) {
	for _, name := range Names(s) {
		key, _ := s.Secrets.Read(ctx, KeyName(name)) // whoever needs the key reports that
		redact.Key(key)
	}
}

// KeyName is the name of the secret in which `belay login` keeps a provider's key.
func KeyName(provider string) string { return "provider " + provider }

// resolve completes a provider's settings. It neither opens the keyring nor looks for cloud credentials.
func resolve(s config.Settings, name string) (provider, error) {
	entry, configured := s.Providers[name]
	p := provider{Provider: entry, name: name, catalogueDir: s.CatalogueDir, keySource: "providers." + name + ".apiKey in config.yaml"}
	if _, ok := builtinNamed(name); ok && (name != config.ChatGPT || IsPlan(s, name)) {
		p.Type = cmp.Or(p.Type, name)
	} else if !configured {
		return p, fmt.Errorf("unknown provider %q; use one of %s, or add it to providers in config.yaml", name, strings.Join(Names(s), ", "))
	}
	if p.Err != nil {
		return p, fmt.Errorf("provider %s: %w", name, p.Err)
	}
	p.Type = cmp.Or(p.Type, config.OpenAICompat)
	p.kind, _ = builtinNamed(p.Type)
	if p.Type == config.ChatGPT {
		err := p.usePlan(login.Plan{Secrets: s.Secrets})
		return p, err
	}
	// A builtin's key goes only to its default address, or to the address of the entry with that builtin's
	// name.
	p.stock = p.kind.name != "" && (name == p.kind.name || p.BaseURL == "")
	needsKey := p.stock && p.kind.keyVars != nil && p.Type != config.Bedrock && (p.BaseURL == "" || strings.TrimRight(p.BaseURL, "/") == p.kind.url)
	if p.stock {
		p.inherit()
	}
	stored := p.APIKey == "" && s.Secrets.Has(KeyName(name))
	if stored {
		p.keySource = "the key that `belay login " + name + "` stored"
	}
	p.named = configured || stored || p.APIKey != "" || strings.HasPrefix(s.Model, name+"/") || p.kind.keyVars == nil && os.Getenv(p.kind.urlVar) != ""
	p.BaseURL = p.fullURL()
	if p.Type == config.Bedrock && p.named {
		p.kind.model = inGeography(p.kind.model, geography(p.awsRegion(stored)))
	}
	redact.Key(p.APIKey)
	switch {
	case needsKey && p.APIKey == "" && !stored:
		return p, p.errNoKey()
	case p.BaseURL == "" && p.Type != config.Bedrock:
		return p, fmt.Errorf("provider %s has no address; set providers.%[1]s.baseUrl in config.yaml", name)
	}
	return p, nil
}

func (p *provider) errNoKey() error {
	err := fmt.Errorf("%w for %s; run `belay login %[2]s`, or set %s", ErrNoKey, p.name, p.keySource)
	if p.Type == config.OpenAI {
		return fmt.Errorf("%w; with a ChatGPT plan, run `belay login chatgpt` and choose one of its models", err)
	}
	return err
}

func (p *provider) inherit() {
	p.BaseURL = cmp.Or(p.BaseURL, os.Getenv(p.kind.urlVar), p.kind.url)
	if p.APIKey != "" || p.kind.keyVars == nil {
		return
	}
	p.keySource = p.kind.keyVars[0] + " in the environment, or " + p.keySource
	for _, name := range p.kind.keyVars {
		p.APIKey = strings.TrimSpace(os.Getenv(name))
		if p.APIKey != "" {
			p.keySource = name
			return
		}
	}
}

func (p *provider) isLocal() bool { return p.kind.url != "" && p.kind.keyVars == nil }

// fullURL completes an address that is written as the server's own docs or portal show it.
func (p *provider) fullURL() string {
	address := strings.TrimRight(p.BaseURL, "/")
	if p.isLocal() && !strings.Contains(address, "://") { // OLLAMA_HOST is a host, and maybe a port
		address = "http://" + address
		if strings.Count(address, ":") == 1 {
			address += ":" + ollamaPort
		}
	}
	switch bare := strings.Count(address, "/") == 2; {
	case bare && p.isLocal():
		return address + "/v1"
	case bare && p.Type == config.Azure:
		return address + "/openai/v1"
	}
	return p.BaseURL
}

func (p *provider) unlock(ctx context.Context, store secrets.Store) (err error) {
	if p.plan != nil {
		return p.unlockPlan(ctx)
	}
	if p.APIKey == "" {
		p.APIKey, err = store.Read(ctx, KeyName(p.name))
		redact.Key(p.APIKey)
	}
	return err
}

// lookup returns the provider and the model's id, which may have slashes itself.
func lookup(s config.Settings, ref string) (provider, string, error) {
	name, id, _ := strings.Cut(ref, "/")
	if name == "" || id == "" {
		return provider{}, "", fmt.Errorf("the model %q is not of the form provider/model, such as anthropic/%s", ref, builtins[0].model)
	}
	p, err := resolve(s, name)
	// fantasy would switch to Vertex for these models, and send Google's key there.
	if err == nil && p.Type == config.Google && (strings.Contains(id, "claude") || strings.Contains(id, "anthropic")) {
		err = fmt.Errorf("the model %q needs a provider of type anthropic", ref)
	}
	return p, id, err
}
