package model_test

import (
	"errors"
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
	if ref, err := model.Default(s); ref != "openai/gpt-6.1-sol" {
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
	windows := map[string]int64{}
	for _, c := range model.Choices(s) {
		windows[c.Ref] = c.Window
	}
	if windows["openai/gpt-6.1-sol"] != 1_050_000 || windows["own/org/m"] != 128_000 || windows["broken/m"] != 0 || windows["anthropic/claude-sonnet-4-6"] != 0 {
		t.Errorf("choices: %v", windows)
	}
}
