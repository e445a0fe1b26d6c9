package model

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/belay/belay/internal/config"
)

const newerCatalogue = `[{"id": "../outside", "models": [{"id": "m", "context_window": 1}]}, {"id": "openai", "models": [
	{"id": "gpt-7", "context_window": 2000000, "cost_per_1m_in": 3},
	{"id": "gpt-6-sol", "context_window": 7000, "cost_per_1m_in": 1, "can_reason": true},
	{"id": "gpt-6-luna", "context_window": 7000},
	{"id": "gpt-6-astra", "context_window": -1}]}]`

func refreshFrom(t *testing.T, s config.Settings, status int, body string) (int, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/providers" {
			t.Errorf("asked for %s", r.URL)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	t.Setenv("CATWALK_URL", server.URL)
	return Refresh(t.Context(), s)
}

func wantWindows(t *testing.T, s config.Settings, want map[string]int64) {
	t.Helper()
	listings.Clear() // as in a new process
	got := map[string]int64{}
	for _, c := range Choices(s) {
		got[c.Ref] = c.Window
	}
	for id, window := range want {
		if got["openai/"+id] != window {
			t.Errorf("%s has a window of %d in the menu, want %d", id, got["openai/"+id], window)
		}
	}
}

func TestRefreshNeverMakesTheCatalogueWorse(t *testing.T) {
	const embedded = 1_050_000
	s := settingsFor(config.OpenAI, config.Provider{})
	s.CatalogueDir = filepath.Join(t.TempDir(), "catalogue")
	if count, err := refreshFrom(t, s, http.StatusOK, newerCatalogue); count != 3 || err != nil {
		t.Fatalf("got %d models, %v", count, err)
	}
	refreshed := map[string]int64{"gpt-7": 2_000_000, "gpt-6-sol": 7000, "gpt-6-luna": embedded, "gpt-6-astra": embedded, "gpt-6.1-sol": embedded}
	wantWindows(t, s, refreshed)

	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusBadGateway, newerCatalogue, "status 502"},
		{http.StatusOK, "<html>", "not a list of providers"},
		{http.StatusOK, "[]", "no usable models"},
		{http.StatusOK, strings.Repeat(" ", maxCatalogueBytes+1), "larger than 16 MiB"},
		{http.StatusOK, "[" + strings.Repeat("{},", maxListings) + "{}]", "more than 1000"},
	} {
		if _, err := refreshFrom(t, s, c.status, c.body); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		wantWindows(t, s, refreshed)
	}

	older := fetched{"v0.1.0", []catwalk.Model{
		{ID: "gpt-7", ContextWindow: 2_000_000},
		{ID: "gpt-6-sol", ContextWindow: 7000, CostPer1MIn: 1, CanReason: true},
	}}
	if err := older.write(s.CatalogueDir, "openai"); err != nil {
		t.Fatal(err)
	}
	wantWindows(t, s, map[string]int64{"gpt-7": 2_000_000, "gpt-6-sol": embedded})

	if err := os.WriteFile(filepath.Join(s.CatalogueDir, "openai.json"), []byte(`{"models": [{"id": "gp`), 0o600); err != nil {
		t.Fatal(err)
	}
	wantWindows(t, s, map[string]int64{"gpt-7": 0, "gpt-6-sol": embedded})
}
