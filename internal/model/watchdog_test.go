package model_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
)

// stallsAfter returns how long belay waits for a server that sends start, and then a ping each minute.
func stallsAfter(t *testing.T, kind string, req model.Request, start, ping string) (waited time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		server := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost {
				return
			}
			for next := start; ; next = ping {
				play(next)(w, r)
				if next != "" {
					w.(http.Flusher).Flush()
				}
				select {
				case <-r.Context().Done():
					return
				case <-time.After(time.Minute + time.Millisecond):
				}
			}
		}))
		usual := http.DefaultTransport
		http.DefaultTransport = server.Client().Transport
		defer func() { http.DefaultTransport = usual }()
		s := config.Settings{Providers: map[string]config.Provider{"local": {Type: kind, BaseURL: "http://127.0.0.1:9", APIKey: key}}}
		s.Limits.Stall = 2 * time.Minute
		began := time.Now()
		_, err := open(t, s, "coder").Stream(t.Context(), req, ignore)
		if f, ok := errors.AsType[*model.Failure](err); !ok || !f.Stalled {
			t.Errorf("got %v", err)
		}
		waited = time.Since(began).Round(time.Minute)
	})
	return waited
}

func TestSilenceIsAStallOnlyWhereNoCallIsBeingWritten(t *testing.T) {
	chat, responses, claude, gemini := wires[0], wires[1], wires[2], wires[3]
	stalled := func(times int) model.Request {
		req := withTool
		req.Stalls = times
		return req
	}
	for name, c := range map[string]struct {
		kind        string
		req         model.Request
		start, ping string
		minutes     time.Duration
	}{
		"before the start":      {chat.kind, withTool, "", "", 6},
		"in a text":             {chat.kind, withTool, chat.say("a"), ": ping\n\n", 2},
		"after a whole call":    {chat.kind, withTool, chat.call, "", 2},
		"in a call":             {chat.kind, withTool, chat.openCall, "", 30},
		"in a call, with pings": {chat.kind, withTool, chat.openCall, ": ping\n\n", 89},
		"in GPT's call":         {responses.kind, withTool, responses.openCall, "", 30},
		"in Claude's call":      {claude.kind, withTool, claude.start + claude.openCall, "", 30},
		"the same, with pings":  {claude.kind, withTool, claude.start + claude.openCall, sse(`{"type":"ping"}`), 89},
		"Gemini":                {gemini.kind, withTool, gemini.say("a"), "", 6},
		"Ollama at the start":   {config.Ollama, withTool, "", "", 30},
		"Ollama after a text":   {config.Ollama, withTool, chat.say("a"), "", 30},
		"Ollama without tools":  {config.Ollama, hello, chat.say("a"), "", 2},
		"after two stalls":      {chat.kind, stalled(2), chat.say("a"), "", 8},
		"after many":            {chat.kind, stalled(100), chat.say("a"), "", 30},
	} {
		if got := stallsAfter(t, c.kind, c.req, c.start, c.ping); got != c.minutes*time.Minute {
			t.Errorf("%s: gave up after %v, want %d minutes", name, got, c.minutes)
		}
	}
}
