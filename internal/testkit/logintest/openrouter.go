package logintest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
)

// OpenRouterKey is the key that the stand-in makes.
const OpenRouterKey = "sk-or-made-by-the-stand-in"

// StartOpenRouter serves OpenRouter's log-in on loopback until the test ends, and returns the provider's baseUrl.
func StartOpenRouter(tb testing.TB) (baseURL string) {
	var challenges sync.Map // by code
	routes := http.NewServeMux()
	routes.HandleFunc("GET /auth", func(w http.ResponseWriter, r *http.Request) {
		back, err := url.Parse(r.FormValue("callback_url"))
		if err != nil || back.Hostname() != "localhost" || r.FormValue("code_challenge") == "" || r.FormValue("code_challenge_method") != "S256" {
			tb.Errorf("OpenRouter refuses %s", r.URL)
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		code := rand.Text()
		challenges.Store(code, r.FormValue("code_challenge"))
		http.Redirect(w, r, back.String()+"?code="+code, http.StatusFound)
	})
	routes.HandleFunc("POST /api/v1/auth/keys", func(w http.ResponseWriter, r *http.Request) {
		var request map[string]string
		_ = json.NewDecoder(r.Body).Decode(&request) // then it has no code
		challenge, _ := challenges.LoadAndDelete(request["code"])
		if challenge != challengeOf(request["code_verifier"]) || request["code_challenge_method"] != "S256" {
			_ = answer(w, http.StatusForbidden, object{"error": object{"message": "Invalid code or code_verifier"}})
			return
		}
		_ = answer(w, http.StatusOK, object{"key": OpenRouterKey})
	})
	server := httptest.NewServer(routes)
	tb.Cleanup(server.Close)
	return server.URL + "/api/v1"
}
