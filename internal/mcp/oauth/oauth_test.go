package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/redact"
)

// A site is an MCP server and its authorization server. Each refresh token works once.
type site struct {
	Client
	t *testing.T

	mu      sync.Mutex
	asked   url.Values // by the last login
	issued  int
	expired bool
	needs   string // a scope
	outage  int    // the token endpoint's status
}

func loggedIn(t *testing.T) *site {
	s := &site{t: t}
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	s.Client = Client{Server: config.Server{URL: web.URL + "/mcp"}, Secrets: secrets.Store{Dir: t.TempDir(), FilesOnly: true}, Base: web.Client().Transport}
	if _, ok := errors.AsType[*LoginError](s.call(s.Transport("x"))); !ok {
		t.Fatal("want a login to be asked for")
	}
	s.login()
	return s
}

func (s *site) login() {
	err := s.Login(s.t.Context(), login.User{Visit: func(page string) {
		if reply, err := http.Get(page); err == nil {
			_ = reply.Body.Close()
		}
	}})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) call(through http.RoundTripper) error {
	reply, err := (&http.Client{Transport: through}).Post(s.Server.URL, "application/json", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp":
		if s.expired || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-token-", s.issued) {
			w.Header().Set("WWW-Authenticate", `Bearer scope="read"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !strings.Contains(s.asked.Get("scope"), s.needs) {
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope=`+s.needs)
			w.WriteHeader(http.StatusForbidden)
		}
	case "/register":
		fmt.Fprint(w, `{"client_id":"c"}`)
	case "/authorize":
		s.asked = r.URL.Query()
		http.Redirect(w, r, s.asked.Get("redirect_uri")+"?code=c&state="+s.asked.Get("state"), http.StatusFound)
	case "/token":
		proved := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == s.asked.Get("code_challenge")
		switch {
		case s.outage != 0:
			w.WriteHeader(s.outage)
		case r.FormValue("resource") != s.Server.URL || !proved && r.FormValue("refresh_token") != fmt.Sprint("refresh-token-", s.issued):
			w.WriteHeader(http.StatusBadRequest)
		default:
			s.issued, s.expired = s.issued+1, false
			fmt.Fprintf(w, `{"access_token":"access-token-%d","refresh_token":"refresh-token-%[1]d","expires_in":3600}`, s.issued)
		}
	default:
		http.NotFound(w, r)
	}
}

// Transports share nothing but the store's files, as processes do.
func TestOneRefreshForManyCallsAndProcesses(t *testing.T) {
	s := loggedIn(t)
	s.with(func() { s.expired = true })
	var calls sync.WaitGroup
	for range 4 {
		process := s.Transport("x")
		for range 8 {
			calls.Go(func() {
				if err := s.call(process); err != nil {
					t.Error(err)
				}
			})
		}
	}
	calls.Wait()
	if shown := redact.String("access-token-2 refresh-token-2"); s.issued != 2 || strings.Contains(shown, "token") {
		t.Errorf("%d tokens were issued, and the last shows as %q", s.issued, shown)
	}
}

func TestOnlyARefusedRefreshCostsTheLogin(t *testing.T) {
	for status, lost := range map[int]bool{503: false, 403: false, 404: false, 408: false, 400: true, 401: true} {
		s := loggedIn(t)
		through := s.Transport("x")
		s.with(func() { s.expired, s.outage = true, status })
		if err := s.call(through); err == nil || strings.Contains(err.Error(), "belay mcp login x") != lost {
			t.Errorf("%d: got %v", status, err)
		}
		s.with(func() { s.outage = 0 })
		if err := s.call(through); (err != nil) != lost {
			t.Errorf("after %d: got %v", status, err)
		}
	}
}

func TestStepUpAndLogout(t *testing.T) {
	s := loggedIn(t)
	through := s.Transport("x")
	s.with(func() { s.needs = "write" })
	if err := s.call(through); err == nil || !strings.Contains(err.Error(), "more rights (write)") {
		t.Fatalf("got %v", err)
	}
	s.login()
	if err := s.call(through); err != nil || s.asked.Get("scope") != "read write" {
		t.Fatalf("got %v with the scopes %q", err, s.asked.Get("scope"))
	}
	if err := s.Logout(t.Context()); err != nil || s.call(through) == nil {
		t.Errorf("an open session is still logged in: %v", err)
	}
}
