package model_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
)

func TestChoosingAModel(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"} {
		t.Setenv(name, "")
	}
	var s config.Settings
	if _, err := model.Default(s); !errors.Is(err, model.ErrNoKey) {
		t.Errorf("without a key: %v", err)
	}
	if _, err := model.Open(t.Context(), s, "openai/x"); !errors.Is(err, model.ErrNoKey) || !strings.Contains(err.Error(), "OPENAI_API_KEY") {
		t.Errorf("open without a key: %v", err)
	}
	t.Setenv("OPENAI_API_KEY", key)
	if ref, err := model.Default(s); ref != "openai/gpt-5.6-sol" {
		t.Errorf("with a key: %q, %v", ref, err)
	}
	unset := errors.New("not set")
	s.Providers = map[string]config.Provider{
		"broken": {Err: unset, Models: map[string]config.Model{"m": {}}},
		"own":    {BaseURL: "http://127.0.0.1:1", Models: map[string]config.Model{"org/m": {}}},
	}
	if ref, err := model.Default(s); ref != "own/org/m" {
		t.Errorf("with settings: %q, %v", ref, err)
	}
	if _, err := model.Open(t.Context(), s, "broken/m"); !errors.Is(err, unset) {
		t.Errorf("open a disabled provider: %v", err)
	}
	want := []model.Choice{{Ref: "openai/gpt-5.6-sol", Name: "gpt-5.6-sol", Provider: "openai"}, {Ref: "own/org/m", Name: "org/m", Provider: "own"}}
	if got := model.Choices(s); !slices.Equal(got, want) {
		t.Errorf("choices: %v", got)
	}
}
