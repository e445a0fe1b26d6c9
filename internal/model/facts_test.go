package model

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
)

// settingsFor names one provider, at an address that no test here calls.
func settingsFor(name string, entry config.Provider) config.Settings {
	entry.BaseURL, entry.APIKey = "http://127.0.0.1:1", "key-of-the-facts-test"
	return config.Settings{Providers: map[string]config.Provider{name: entry}}
}

func factsOf(t *testing.T, s config.Settings, ref string) Facts {
	t.Helper()
	c, err := Describe(s, ref)
	if err != nil {
		t.Fatal(err)
	}
	return c.Facts
}

func inMenu(s config.Settings, ref string) bool {
	return slices.ContainsFunc(Choices(s), func(c Choice) bool { return c.Ref == ref })
}

func TestEachDefaultIsKnown(t *testing.T) {
	for _, b := range builtins {
		if b.catalogue == "" {
			continue
		}
		s := settingsFor(b.name, config.Provider{Region: "us-east-1"})
		ref, err := Default(s)
		if err != nil || !inMenu(s, ref) {
			t.Errorf("%s: %q is not in the menu: %v", b.name, ref, err)
		}
		if f := factsOf(t, s, ref); !f.Priced() || f.effort != "medium" && f.effort != "high" {
			t.Errorf("%s: %+v", ref, f)
		}
		if b.name == config.Google && !strings.Contains(ref, "flash") {
			t.Errorf("%s takes no free key", ref)
		}
	}
}

func TestBedrockFollowsTheRegion(t *testing.T) {
	for region, prefix := range map[string]string{"us-west-2": "us", "eu-central-1": "eu", "ap-northeast-1": "global"} {
		t.Setenv("AWS_REGION", region)
		s := settingsFor(config.Bedrock, config.Provider{})
		ref, _ := Default(s)
		if ref != "bedrock/"+prefix+".anthropic.claude-sonnet-5-5" || !inMenu(s, ref) || !factsOf(t, s, ref).Priced() {
			t.Errorf("%s: the default is %q", region, ref)
		}
		for _, c := range Choices(s) {
			if c.Provider == config.Bedrock && !strings.HasPrefix(c.Ref, "bedrock/"+prefix+".") {
				t.Errorf("%s: the menu has %s", region, c.Ref)
			}
		}
	}
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[profile work]\nregion = eu-west-1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "work", "AWS_CONFIG_FILE": file} {
		t.Setenv(name, value)
	}
	if region := new(provider).awsRegion(false); region != "eu-west-1" {
		t.Errorf("the profile's region is taken to be %q", region)
	}
}

func TestAnIDTellsItsGeneration(t *testing.T) {
	type traits struct {
		window, maxTokens int64
		effort            string
		reasons, budgeted bool
	}
	newClaude := traits{1_000_000, 128_000, "high", true, false}
	newGPT := traits{1_050_000, 128_000, "medium", true, false}
	newGemini := traits{1_048_576, 65_536, "medium", true, false}
	unknown := traits{128_000, 0, "", false, true}
	for ref, want := range map[string]traits{
		"anthropic/claude-opus-7":                              newClaude,
		"anthropic/claude-opus-10-1":                           newClaude,
		"anthropic/claude-saga-20270301":                       newClaude,
		"anthropic/claude-opus-4-7-20260416":                   newClaude,
		"bedrock/apac.anthropic.claude-sonnet-6-20270101-v1:0": newClaude,
		"openrouter/anthropic/claude-sonnet-6.5:nitro":         newClaude,
		"openai/gpt-7":                                     newGPT,
		"azure/team-gpt-6.2-sol-2027-01-15":                newGPT,
		"google/gemini-5-flash":                            newGemini,
		"google/models/gemini-flash-latest":                newGemini,
		"anthropic/claude-sonnet-4-5":                      {200_000, 64_000, "", true, true},
		"anthropic/claude-opus-4-5":                        {200_000, 64_000, "high", true, true},
		"anthropic/claude-sonnet-4-20250514":               {200_000, 32_000, "", true, true},
		"bedrock/anthropic.claude-3-5-haiku-20241022-v1:0": {200_000, 8192, "", false, true},
		"openai/gpt-4o-2024-08-06":                         {128_000, 8192, "", false, false},
		"azure/gpt-35-turbo":                               {16_385, 4096, "", false, false},
		"openai/gpt-5-chat-latest":                         {128_000, 16_384, "", false, false},
		"google/gemini-2.0-flash-001":                      {1_048_576, 8192, "", false, true},
		"google/gemini-2.5-flash-lite":                     {1_048_576, 65_536, "", true, true},
		"openai/gpt-oss-120b":                              unknown,
		"ollama/claude-opus-7":                             unknown,
	} {
		name, id, _ := strings.Cut(ref, "/")
		f := factsOf(t, settingsFor(name, config.Provider{}), ref)
		if got := (traits{f.Window, f.maxTokens, f.effort, f.reasons, f.budgeted}); got != want {
			t.Errorf("%s: got %+v, want %+v", ref, got, want)
		}
		want.window = 90_000
		own := config.Provider{Type: name, Models: map[string]config.Model{id: {ContextWindow: want.window}}}
		f = factsOf(t, settingsFor("work", own), "work/"+id)
		if got := (traits{f.Window, f.maxTokens, f.effort, f.reasons, f.budgeted}); got != want {
			t.Errorf("%s with a window of its own: got %+v, want %+v", ref, got, want)
		}
	}
}
