package model

import (
	"cmp"
	"strings"
	"time"

	"github.com/belay/belay/internal/config"
)

// ended stands for a date that has passed.
const ended = "2000-01-01"

// endDates holds the day on which its maker shuts a model down, by the model's plain name. The dates are
// those of litellm's table. Whoever updates them also moves endDatesRead in the test.
var endDates = map[string]string{
	"claude-mythos-preview": ended,
	"claude-opus-4-5":       "2027-01-22",
	"claude-sonnet-4-5":     "2026-11-30",

	"gemini-2-5-flash":              "2026-12-01",
	"gemini-2-5-pro":                "2026-12-01",
	"gemini-3-1-flash-lite":         "2027-05-07",
	"gemini-3-1-flash-lite-preview": "2026-05-25",
	"gemini-3-pro-preview":          ended,
	"gemini-4-argon":                "2026-12-15",

	"codex-mini-latest":  ended,
	"gpt-4-1":            "2027-01-14",
	"gpt-4-1-mini":       "2027-01-14",
	"gpt-4-1-nano":       "2026-10-23",
	"gpt-4-5-preview":    ended,
	"gpt-4-turbo":        "2026-10-23",
	"gpt-4o":             "2027-01-14",
	"gpt-4o-mini":        "2027-01-14",
	"gpt-5":              "2026-12-11",
	"gpt-5-1":            "2027-04-01",
	"gpt-5-1-codex":      "2026-07-23",
	"gpt-5-1-codex-max":  "2026-07-23",
	"gpt-5-1-codex-mini": "2026-07-23",
	"gpt-5-1-thinking":   "2027-04-01",
	"gpt-5-2-chat":       "2026-08-10",
	"gpt-5-2-codex":      "2026-07-23",
	"gpt-5-3-codex":      "2027-04-01",
	"gpt-5-4-nano":       "2027-04-01",
	"gpt-5-codex":        "2026-07-23",
	"gpt-5-mini":         "2026-12-11",
	"gpt-5-nano":         "2026-12-11",
	"gpt-5-pro":          "2026-12-11",
	"o1":                 "2026-10-23",
	"o3":                 "2026-12-11",
	"o3-mini":            "2026-10-23",
	"o3-pro":             "2026-12-11",
	"o4-mini":            "2026-10-23",

	"grok-build-0.1": "2026-11-19",
}

// cloudEndDates takes the place of endDates at the providers that set dates of their own.
var cloudEndDates = map[string]map[string]string{
	config.Azure: {
		"gpt-4-1":            "2027-04-14",
		"gpt-4-1-mini":       "2027-04-14",
		"gpt-4-1-nano":       "2027-04-14",
		"gpt-4o":             "2027-04-14",
		"gpt-4o-mini":        "2027-04-14",
		"gpt-5":              "2027-02-09",
		"gpt-5-1":            "2027-07-13",
		"gpt-5-1-codex":      "2027-05-15",
		"gpt-5-1-codex-max":  "2027-05-18",
		"gpt-5-1-codex-mini": "2027-05-15",
		"gpt-5-2-codex":      "2027-07-13",
		"gpt-5-3-codex":      "2027-08-24",
		"gpt-5-4-nano":       "2027-09-21",
		"gpt-5-codex":        "2027-03-17",
		"gpt-5-mini":         "2027-07-13",
		"gpt-5-nano":         "2027-02-09",
		"gpt-5-pro":          "2027-04-07",
		"gpt-6-1-sol":        "2028-03-11",
		"o3":                 "2026-11-19",
		"o3-mini":            "2026-11-19",
		"o3-pro":             "2026-11-19",
		"o4-mini":            "2026-11-19",
	},
	config.Bedrock: {"claude-opus-4-5": "2027-05-23"},
}

// oldestServed is the version before which all of a family's models have been shut down.
var oldestServed = map[string]int{claude: 405, gpt: 400, gemini: 205}

// isRetired reports whether a provider of this type has shut a model down by now. The catalogue may
// still list it.
func isRetired(providerType, id string, now time.Time) bool {
	date := endDate(providerType, id)
	return date != "" && date <= now.UTC().Format(time.DateOnly)
}

// endDate returns the day on which a provider of this type shuts a model down, or "" if none is known.
func endDate(providerType, id string) string {
	name := parseName(id)
	if name.version > 0 && name.version < oldestServed[name.family] {
		return ended
	}
	plain := name.plain
	if plain == "" {
		plain, _, _ = strings.Cut(id[strings.LastIndex(id, "/")+1:], ":")
	}
	for _, variant := range []string{"-batch", "-fast", "-high"} { // a gateway's names for the same model
		plain = strings.TrimSuffix(plain, variant)
	}
	return cmp.Or(cloudEndDates[providerType][plain], endDates[plain])
}

// retirementAdvice is for a provider's refusal of the model. It is empty unless the model has been shut down.
func (m *Model) retirementAdvice() string {
	p := m.provider
	if p.isLocal() || !isRetired(p.Type, m.id, time.Now()) {
		return ""
	}
	advice := "this model was retired"
	if date := endDate(p.Type, m.id); date != ended {
		advice += " on " + date
	}
	advice += ": to go on with this session, choose another model"
	if !p.stock { // a gateway may have another model under this name
		return advice + ", or " + checkNameAndAddress
	}
	return advice + ", such as " + p.name + "/" + p.kind.model
}
