package model

import (
	"math"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

func TestPricesOfTheCache(t *testing.T) {
	own := config.Provider{Models: map[string]config.Model{"own": {Price: &config.Price{Input: 4}}}}
	for ref, want := range map[string][2]float64{
		"openai/gpt-6.1-sol":           {0.1, 2.5},
		"azure/gpt-6.1-sol":            {0.1, 2.5},
		"openai/own":                   {4, 5},
		"anthropic/claude-opus-5-5":    {0.2, 5},
		"google/gemini-3.5-flash-lite": {0.03, 0.3},
		"openai/gpt-7":                 {0, 0},
	} {
		name, _, _ := strings.Cut(ref, "/")
		f := factsOf(t, settingsFor(name, own), ref)
		read, write := 1e3*f.cost(session.Usage{CacheRead: 1e3}), 1e3*f.cost(session.Usage{CacheWrite: 1e3})
		if math.Abs(read-want[0])+math.Abs(write-want[1]) > 1e-9 || f.Priced() != (write > 0) {
			t.Errorf("%s: reading costs %v and writing %v, want %v", ref, read, write, want)
		}
	}
}

func TestALongPromptRaisesThePriceOfTheWholeRequest(t *testing.T) {
	own := config.Provider{Region: "us-east-1", Models: map[string]config.Model{
		"own":          {Price: &config.Price{Input: 1, Output: 2, CacheRead: 0.1, Tiers: []config.PriceTier{{Above: 500, Input: 3, Output: 8}}}},
		"gemini-9-pro": {Price: &config.Price{Input: 1, Output: 2}},
		"gemini-8-pro": {Price: &config.Price{Input: 1, Output: 2, Tiers: []config.PriceTier{}}},
	}}
	for ref, want := range map[string]struct {
		above         int64
		input, output float64 // how many times the price below that
	}{
		"google/gemini-3.1-pro-preview":             {200_000, 2, 1.5},
		"google/gemini-3.1-pro-preview-customtools": {200_000, 2, 1.5},
		"anthropic/claude-haiku-5-5":                {100_000, 5, 5},
		"bedrock/us.anthropic.claude-haiku-5-5":     {100_000, 5, 5},
		"vercel/anthropic/claude-haiku-5.5":         {100_000, 5, 5},
		"openai/gpt-6.1-sol":                        {272_000, 2, 1.5},
		"openrouter/x-ai/grok-4.5":                  {200_000, 2, 2},
		"work/own":                                  {500, 3, 4},
		"work/gemini-9-pro":                         {200_000, 2, 1.5},
		"work/gemini-8-pro":                         {0, 1, 1},
		"anthropic/claude-haiku-4-5-20251001":       {0, 1, 1},
		"anthropic/claude-sonnet-5-5":               {0, 1, 1},
		"google/gemini-3.8-flash":                   {0, 1, 1},
		"openai/gpt-5.4-mini":                       {0, 1, 1},
	} {
		name, _, _ := strings.Cut(ref, "/")
		m := Model{facts: factsOf(t, settingsFor(name, own), ref)}
		if got := m.PriceRisesAt(); got != want.above || !m.facts.Priced() {
			t.Errorf("%s: the price %+v rises at %d, want %d", ref, m.facts.Price, got, want.above)
		}
		low := m.facts.priceFor(want.above)
		// The tokens that come from the cache count towards the size.
		got := m.facts.cost(session.Usage{Input: 1, CacheWrite: 1, CacheRead: 300_000, Output: 1000})
		dollars := (want.input*(low.Input+low.CacheWrite+300_000*low.CacheRead) + want.output*1000*low.Output) / 1e6
		if low.Input != m.facts.Price.Input || math.Abs(got-dollars) > 1e-9 {
			t.Errorf("%s: a long request costs %v, want %v", ref, got, dollars)
		}
	}
}
