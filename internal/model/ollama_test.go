package model

import (
	"testing"

	"github.com/belay/belay/internal/config"
)

func TestOllamasSpellingsOfAName(t *testing.T) {
	for id, want := range map[string]string{
		"qwen3":                            "qwen3:latest",
		"Qwen3:8B":                         "qwen3:8b",
		"registry.ollama.ai/library/qwen3": "qwen3:latest",
		"registry.example:5000/team/coder": "registry.example:5000/team/coder:latest",
	} {
		if got := ollamaName(id); got != want {
			t.Errorf("%s: got %s, want %s", id, got, want)
		}
	}
}

func TestOllamaIsKnownByItsTypeOrPort(t *testing.T) {
	for _, c := range []struct {
		kind, address string
		want          bool
	}{
		{config.Ollama, "http://127.0.0.1:9", true},
		{config.OpenAICompat, "http://127.0.0.1:11434/v1", true},
		{config.OpenAICompat, "http://127.0.0.1:9/v1", false},
		{config.LlamaCpp, "http://127.0.0.1:11434", false},
	} {
		p, err := resolve(config.Settings{Providers: map[string]config.Provider{"local": {Type: c.kind, BaseURL: c.address, APIKey: "key-of-the-test"}}}, "local")
		if err != nil || p.isOllama() != c.want {
			t.Errorf("%+v: got %t, %v", c, p.isOllama(), err)
		}
	}
}
