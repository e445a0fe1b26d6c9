package model

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
)

// endDatesRead is when the tables of end dates were last brought up to date.
var endDatesRead = time.Date(2027, time.January, 3, 0, 0, 0, 0, time.UTC)

func TestNoDefaultIsAboutToEnd(t *testing.T) {
	for _, b := range builtins {
		if isRetired(b.name, b.model, endDatesRead.AddDate(0, 6, 0)) {
			t.Errorf("%s/%s ends within six months of %s", b.name, b.model, endDatesRead.Format(time.DateOnly))
		}
	}
}

func TestEndDatesAreDates(t *testing.T) {
	for _, table := range append(slices.Collect(maps.Values(cloudEndDates)), endDates) {
		for name, date := range table {
			if _, err := time.Parse(time.DateOnly, date); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestAModelLeavesTheMenuOnItsDate(t *testing.T) {
	for ref, date := range map[string]string{
		"anthropic/claude-opus-4-5-20251101":                 "2027-01-22",
		"bedrock/us.anthropic.claude-opus-4-5-20251101-v1:0": "2027-05-23",
		"openai/gpt-5":                   "2026-12-11",
		"openai/o3":                      "2026-12-11",
		"azure/gpt-5":                    "2027-02-09",
		"vercel/openai/gpt-4.1-fast":     "2027-01-14",
		"openrouter/openai/o4-mini-high": "2026-10-23",
	} {
		name, _, _ := strings.Cut(ref, "/")
		s := settingsFor(name, config.Provider{Region: "us-east-1"})
		end, _ := time.Parse(time.DateOnly, date)
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(end) - time.Second)
			before := inMenu(s, ref)
			time.Sleep(time.Second)
			if after := inMenu(s, ref); !before || after {
				t.Errorf("%s is in the menu before %s: %t, and on that day: %t", ref, date, before, after)
			}
		})
	}
}

func TestRetiredModelsLeaveOnlyTheMenu(t *testing.T) {
	for _, ref := range []string{
		"anthropic/claude-sonnet-4-5-20250929", "bedrock/us.anthropic.claude-opus-4-1-20250805-v1:0",
		"vercel/anthropic/claude-sonnet-4.5", "google/gemini-3-pro-preview", "azure/gpt-4.5-preview",
	} {
		name, _, _ := strings.Cut(ref, "/")
		s := settingsFor(name, config.Provider{Region: "us-east-1"})
		if inMenu(s, ref) || !factsOf(t, s, ref).Priced() {
			t.Errorf("%s is in the menu, or has lost its facts", ref)
		}
		if s.Model = ref; !inMenu(s, ref) {
			t.Errorf("%s is chosen, and not in the menu", ref)
		}
	}
}
