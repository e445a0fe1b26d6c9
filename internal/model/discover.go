package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
)

const discoverTimeout = 2 * time.Second

// Discoverable lists the providers that must be asked for their models: the local servers that the user
// has named, and other providers with the same API whose settings list none. With all, it adds the local
// servers at their default addresses.
func Discoverable(s config.Settings, all bool) (names []string) {
	for _, name := range Names(s) {
		p, err := resolve(s, name)
		if err == nil && (p.isLocal() && (p.named || all) || p.Type == config.OpenAICompat && len(p.Models) == 0) {
			names = append(names, name)
		}
	}
	return names
}

// Discover returns the settings with the models that these providers list. One
// that does not answer adds none.
func Discover(ctx context.Context, s config.Settings, names []string) config.Settings {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	found := make([]map[string]config.Model, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		if p, err := resolve(s, name); err == nil && p.unlock(ctx, s.Secrets) == nil {
			asking.Go(func() { found[i] = p.discover(ctx) })
		}
	}
	asking.Wait()
	providers := map[string]config.Provider{}
	maps.Copy(providers, s.Providers)
	for i, name := range names {
		if entry := providers[name]; len(found[i]) > 0 {
			for id, own := range entry.Models {
				own.ContextWindow = cmp.Or(own.ContextWindow, found[i][id].ContextWindow)
				own.LoadedWindow = found[i][id].LoadedWindow
				found[i][id] = own
			}
			entry.Models = found[i]
			providers[name] = entry
		}
	}
	s.Providers = providers
	return s
}

func (p *provider) discover(ctx context.Context) map[string]config.Model {
	t := newTransport(*p, chatDialect)
	defer t.base.CloseIdleConnections()
	var list struct {
		Data []struct {
			ID     string
			Length int64 `json:"context_length"`
			VLLM   int64 `json:"max_model_len"`
		}
	}
	t.get(ctx, strings.TrimRight(p.BaseURL, "/")+"/models", &list)
	if len(list.Data) == 0 {
		return nil
	}
	served := p.loaded(ctx, t)
	models := map[string]config.Model{}
	for _, m := range list.Data {
		switch {
		case m.ID == "" || strings.Contains(m.ID, "embed"):
		case p.isOllama():
			models[m.ID] = config.Model{LoadedWindow: served.window(m.ID)}
		default:
			models[m.ID] = config.Model{ContextWindow: max(cmp.Or(served.window(m.ID), m.Length, m.VLLM), 0)}
		}
	}
	return models
}

// get reads a JSON document. If that fails, it leaves into as it is.
func (t *transport) get(ctx context.Context, address string, into any) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return
	}
	r.Header = t.header
	if reply, err := t.base.RoundTrip(r); err == nil {
		defer reply.Body.Close()
		_ = json.NewDecoder(io.LimitReader(reply.Body, 16<<20)).Decode(into)
	}
}

// loaded asks a local server about the models in its memory.
func (p *provider) loaded(ctx context.Context, t *transport) (served loaded) {
	path := loadedPaths[p.Type]
	if p.isOllama() {
		path = loadedPaths[config.Ollama]
	}
	if path != "" {
		t.get(ctx, strings.TrimSuffix(strings.TrimRight(p.BaseURL, "/"), "/v1")+path, &served)
	}
	return served
}

var loadedPaths = map[string]string{config.LlamaCpp: "/props", config.Ollama: "/api/ps", config.LMStudio: "/api/v0/models"}

// loaded is what a local server reports about the models in its memory, whose context is often far smaller
// than the one that they were trained for.
type loaded struct {
	LlamaCpp struct {
		Window int64 `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Ollama []struct {
		Name   string
		Window int64 `json:"context_length"`
	} `json:"models"`
	LMStudio []struct {
		ID     string
		Window int64 `json:"loaded_context_length"`
	} `json:"data"`
}

func (l loaded) window(id string) int64 {
	for _, m := range l.Ollama {
		if ollamaName(m.Name) == ollamaName(id) {
			return m.Window
		}
	}
	for _, m := range l.LMStudio {
		if m.ID == id {
			return m.Window
		}
	}
	return l.LlamaCpp.Window
}
