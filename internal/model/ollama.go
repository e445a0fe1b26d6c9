package model

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/belay/belay/internal/config"
)

// Ollama loads a model with a context of its own choice, 4,096 tokens on most machines. It drops the oldest
// messages of a longer request without an error, and tells the size only while the model is loaded.

const (
	ollamaPort = "11434"
	// smallContext is the size below which the user is told how to raise it.
	smallContext = 32_000
)

// isOllama also knows it by its port, since it is often set up as a server with OpenAI's or Anthropic's API.
func (p *provider) isOllama() bool {
	address, err := url.Parse(p.BaseURL)
	return p.Type == config.Ollama || err == nil && address.Port() == ollamaPort && !p.isLocal()
}

// ollamaName returns the one spelling of a model that Ollama lists, in lower case.
func ollamaName(id string) string {
	name := strings.TrimPrefix(strings.ToLower(id), "registry.ollama.ai/")
	name = strings.TrimPrefix(name, "library/")
	if !strings.Contains(name[strings.LastIndex(name, "/")+1:], ":") {
		name += ":latest"
	}
	return name
}

// discoveredWindow returns the context with which Ollama had loaded a model when it was asked for its
// models, or zero.
func (p *provider) discoveredWindow(id string) int64 {
	for listed, m := range p.Models {
		if m.LoadedWindow > 0 && ollamaName(listed) == ollamaName(id) {
			return m.LoadedWindow
		}
	}
	return 0
}

// usableWindow is the context with which a model is loaded, unless the user wants a smaller one.
func (p *provider) usableWindow(id string, loaded int64) int64 {
	return min(loaded, cmp.Or(p.Models[id].ContextWindow, loaded))
}

// learnWindow is called once the server has accepted a request, and so has loaded the model. It fails if the
// request was made for a larger window, and does not fit this one.
func (m *Model) learnWindow(ctx context.Context, t *transport, req Request) error {
	if !m.provider.isOllama() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	loaded := m.provider.loaded(ctx, t).window(m.id)
	if loaded <= 0 || m.loadedWindow.Swap(loaded) == loaded {
		return nil
	}
	assumed := m.window.Swap(m.provider.usableWindow(m.id, loaded))
	if loaded < assumed && loaded < req.Size {
		return &Failure{Kind: Overflow, Window: loaded, Truncated: true, message: fmt.Sprintf("the request does not fit Ollama's context of %d tokens", loaded)}
	}
	return nil
}

// WindowAdvice tells the user how to raise a context that the server has made too small. It is mostly empty.
func (m *Model) WindowAdvice() string {
	loaded := m.loadedWindow.Load()
	if loaded == 0 || loaded >= smallContext {
		return ""
	}
	return fmt.Sprintf("Ollama runs %s with a context of %d tokens, and silently drops the oldest messages of a longer request. "+
		"That is too little to work on code, so the model will forget things.\n"+
		"To raise it, restart Ollama as `OLLAMA_CONTEXT_LENGTH=64000 ollama serve`, or set the context length in its app.", m.id, loaded)
}
