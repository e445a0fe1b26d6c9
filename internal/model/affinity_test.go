package model_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
)

func inSession(id string) model.Request {
	req := withTool
	req.Session = id
	return req
}

func TestEachProviderGetsTheSessionsCacheKey(t *testing.T) {
	carrier := regexp.MustCompile(`([\w-]+)(?::\[|":")([0-9a-f]{8}-[0-9a-f-]{27})`)
	for _, c := range []struct {
		ref  string
		p    config.Provider
		wire int
		want string
	}{
		{"openai/o3", config.Provider{}, 1, "prompt_cache_key"},
		{"openai/gpt-6.1-sol", config.Provider{API: config.ChatAPI}, 0, "prompt_cache_key"},
		{"azure/deployment", config.Provider{}, 1, "prompt_cache_key"},
		{"openrouter/anthropic/claude-sonnet-5.5", config.Provider{}, 0, "X-Session-Id"},
		{"work/openai/gpt-6.1-sol", config.Provider{Type: config.OpenRouter}, 0, "X-Session-Id prompt_cache_key"},
		{"vercel/anthropic/claude-sonnet-5.5", config.Provider{}, 0, "X-Session-Affinity"},
		{"xai/grok-4.7", config.Provider{}, 0, "X-Grok-Conv-Id"},
		{"xai/grok-4.7", config.Provider{API: config.ResponsesAPI}, 1, "X-Grok-Conv-Id prompt_cache_key"},
		{"xai/grok-4.7", config.Provider{Headers: map[string]string{"x-grok-conv-id": "mine"}}, 0, ""},
		{"mistral/devstral", config.Provider{}, 0, "X-Affinity prompt_cache_key"},
		{"work/gpt-6.1-sol", config.Provider{}, 0, "prompt_cache_key"},
		{"work/coder", config.Provider{}, 0, ""},
		{"llamacpp/gpt-5", config.Provider{}, 0, ""},
		{"anthropic/claude-sonnet-5-5", config.Provider{}, 2, ""},
		{"google/gemini-3.8-flash", config.Provider{}, 3, ""},
	} {
		requests := make(chan string, 1)
		c.p.APIKey = key
		s := serve(t, c.p, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				record(requests, play(wires[c.wire].stop))(w, r)
			}
		})
		name, _, _ := strings.Cut(c.ref, "/")
		s.Providers = map[string]config.Provider{name: s.Providers["local"]}
		keyOf := func(session string) (sent string) {
			m, err := model.Open(t.Context(), s, c.ref) // anew, as after a restart
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			if _, err := m.Stream(t.Context(), inSession(session), ignore); err != nil {
				t.Fatal(err)
			}
			request := <-requests
			var carriers []string
			for _, match := range carrier.FindAllStringSubmatch(request, -1) {
				carriers, sent = append(carriers, match[1]), match[2]
			}
			if strings.Join(carriers, " ") != c.want || strings.Contains(request, session) {
				t.Errorf("%s: want the key in %q, and the session's ID nowhere: %s", c.ref, c.want, request)
			}
			return sent
		}
		if first := keyOf("session-a"); c.want != "" && (first != keyOf("session-a") || first == keyOf("session-b")) {
			t.Errorf("%s: the key is not that of one session", c.ref)
		}
	}
}

func TestARefusedCacheKeyIsLeftOut(t *testing.T) {
	for _, says := range []string{"Unrecognized request argument supplied: prompt_cache_key", "Extra inputs are not permitted"} {
		m := wires[1].open(t, key, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "prompt_cache_key") {
				http.Error(w, says, http.StatusUnprocessableEntity)
				return
			}
			play(wires[1].stop)(w, r)
		})
		if repairs, err := streamRepaired(t, m, inSession("a")); err != nil || repairs != 1 {
			t.Errorf("%s: %v after %d repairs", says, err, repairs)
		}
	}
}
