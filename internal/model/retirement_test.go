package model

import (
	"maps"
	"net/http"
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

func TestARefusalOfAModelSaysWhatToDo(t *testing.T) {
	const unknown = `{"error":{"message":"no such model"}}`
	for _, c := range []struct {
		ref        string
		status     int
		body, says string
	}{
		{"openai/gpt-5", http.StatusNotFound, unknown, "retired on 2026-12-11: to go on with this session, choose another model, such as openai/gpt-"},
		{"openrouter/openai/gpt-5", http.StatusBadRequest, unknown, "retired on 2026-12-11"},
		{"anthropic/claude-3-opus", http.StatusNotFound, unknown, "was retired: "},
		{"azure/o3", http.StatusGone, unknown, "retired on 2026-11-19"},
		{"azure/gpt-5", http.StatusNotFound, unknown, "check the model's name"},
		{"azure/o3", http.StatusNotFound, `{"error":{"code":"DeploymentNotFound"}}`, "`model: azure/NAME`"},
		{"ollama/gpt-5", http.StatusNotFound, unknown, "check the model's name"},
	} {
		name, _, _ := strings.Cut(c.ref, "/")
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)))
			m, err := Open(t.Context(), settingsFor(name, config.Provider{}), c.ref)
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			if f := m.refusal(c.status, nil, []byte(c.body)); f.Kind != Final || !strings.Contains(f.Error(), c.says) {
				t.Errorf("%s: got %q, want %q", c.ref, f, c.says)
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
