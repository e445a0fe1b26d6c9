package login_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/testkit/logintest"
)

func setUp(t *testing.T) (*logintest.OpenAI, login.Plan) {
	openAI := logintest.StartOpenAI(t)
	t.Setenv(login.StandInVariable, openAI.URL)
	return openAI, login.Plan{Secrets: secrets.Store{Dir: t.TempDir(), FilesOnly: true}}
}

func atBrowser(t *testing.T) login.User {
	return login.User{Visit: func(page string) { logintest.Open(t, logintest.Approve(t, page)) }}
}

// pasting is a user who pastes the lines that they make of the browser's last address.
func pasting(t *testing.T, told *[]string, lines func(address string) []string) login.User {
	var left []string
	return login.User{
		Visit: func(page string) { left = lines(logintest.Approve(t, page)) },
		Tell:  func(problem string) { *told = append(*told, problem) },
		Paste: func(context.Context) (line string, _ error) {
			if len(left) == 0 {
				return "", errors.New("no line was taken")
			}
			line, left = left[0], left[1:]
			return line, nil
		},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fresh(t *testing.T, plan login.Plan, refused string) login.Access {
	t.Helper()
	access, err := plan.Fresh(t.Context(), refused)
	must(t, err)
	return access
}

func TestAnInstallationRegistersOnceAndAsksForConsentAtEachLogin(t *testing.T) {
	openAI, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	must(t, plan.AllowBackground(t.Context()))
	if access := fresh(t, plan, fresh(t, plan, "").Token); !access.Background || redact.Known(access.Token) == access.Token {
		t.Errorf("after a refresh, the consent is %t, and the token shows as %q", access.Background, redact.Known(access.Token))
	}
	must(t, plan.Logout(t.Context()))
	if _, err := plan.Fresh(t.Context(), ""); !errors.Is(err, login.ErrLoggedOut) || plan.Exists() || openAI.Count("revoke") != 1 {
		t.Errorf("after the logout: %v, and\n%s", err, openAI.Log())
	}
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	if fresh(t, plan, "").Background || openAI.Count("register") != 1 {
		t.Errorf("the consent has outlived its login, or belay has registered again:\n%s", openAI.Log())
	}

	openAI.Behave(logintest.Behaviour{Claims: map[string]any{"sub": "user-2", "email": "other@example.com"}})
	if err := plan.Login(t.Context(), atBrowser(t), false); err == nil || !strings.Contains(err.Error(), "--new-account") {
		t.Errorf("another account gave %v", err)
	}
	must(t, plan.Login(t.Context(), atBrowser(t), true))
	if email := plan.Profile().Email; email != "other@example.com" || openAI.Count("register") != 2 {
		t.Errorf("logged in as %s after\n%s", email, openAI.Log())
	}
}

func TestABadLoginStoresNoTokens(t *testing.T) {
	for says, behaviour := range map[string]logintest.Behaviour{
		"access_denied":      {Denies: true},
		"lacks the scope":    {Scope: "openid profile email offline_access"},
		"no refresh token":   {Scope: "openid chatgpt.tokens.use.direct"},
		"different provider": {Claims: map[string]any{"iss": "https://example.com"}},
		"audience":           {Claims: map[string]any{"aud": "oaiapp_other"}},
		"nonce":              {Claims: map[string]any{"nonce": "replayed"}},
		"expired":            {Claims: map[string]any{"exp": 1}},
		"signature":          {Forges: true},
		"may have no plan":   {TokenStatus: http.StatusBadRequest},
	} {
		t.Run(says, func(t *testing.T) {
			openAI, plan := setUp(t)
			openAI.Behave(behaviour)
			if err := plan.Login(t.Context(), atBrowser(t), false); err == nil || !strings.Contains(err.Error(), says) || plan.Exists() {
				t.Fatalf("got %v; tokens are stored: %t", err, plan.Exists())
			}
			openAI.Behave(logintest.Behaviour{})
			must(t, plan.Login(t.Context(), atBrowser(t), false))
			if openAI.Count("register") != 1 {
				t.Errorf("the second try has registered again:\n%s", openAI.Log())
			}
			before := fresh(t, plan, "")
			openAI.Behave(behaviour)
			if err := plan.Login(t.Context(), atBrowser(t), false); err == nil || fresh(t, plan, "") != before {
				t.Errorf("a failed login (%v) has replaced a good one", err)
			}
		})
	}
}

func TestAWrongStateAndATakenPortDoNotEndTheLogin(t *testing.T) {
	_, plan := setUp(t)
	if taken, err := net.Listen("tcp", "127.0.0.1:1455"); err == nil { // else it is taken already
		defer taken.Close()
	}
	must(t, plan.Login(t.Context(), login.User{
		Paste: func(context.Context) (string, error) { return "", io.EOF },
		Visit: func(page string) {
			address := logintest.Approve(t, page)
			if status := logintest.Open(t, strings.Replace(address, "state=", "state=x", 1)); status != http.StatusBadRequest {
				t.Errorf("a wrong state got %d", status)
			}
			logintest.Open(t, address)
		},
	}, false))
}

func TestAPastedAddress(t *testing.T) {
	for _, form := range []func(string) string{
		func(address string) string { return " \t\"" + address + "\" \r\n" },
		func(address string) string { return "'" + address + "'" },
		func(address string) string { return strings.TrimPrefix(address, "http://") },
	} {
		_, plan := setUp(t)
		var told []string
		must(t, plan.Login(t.Context(), pasting(t, &told, func(address string) []string {
			return []string{"\n", "what?", strings.Replace(address, "state=", "state=x", 1), form(address)}
		}), false))
		if len(told) != 2 || !strings.Contains(told[0], "?code=") || !strings.Contains(told[1], "another login") {
			t.Errorf("the user was told %q", told)
		}
	}
}

func TestAStandInMustBeOnLoopback(t *testing.T) {
	_, plan := setUp(t)
	t.Setenv(login.StandInVariable, "http://127.0.0.1.example.invalid")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := plan.Login(ctx, login.User{Visit: func(string) { cancel() }}, false); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v", err)
	}
}

func TestTokensStayWithTheServiceThatIssuedThem(t *testing.T) {
	openAI, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	other, _ := setUp(t)
	if access := fresh(t, plan, fresh(t, plan, "").Token); access.API != openAI.URL+"/v1" || other.Log() != "" {
		t.Errorf("the token is for %s, and the other service saw %q", access.API, other.Log())
	}
}

func TestManyStoresRefreshOnce(t *testing.T) {
	openAI, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	const rounds = 5
	for range rounds {
		refused := fresh(t, plan, "").Token
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				own := login.Plan{Secrets: secrets.Store{Dir: plan.Secrets.Dir, FilesOnly: true}}
				if access, err := own.Fresh(t.Context(), refused); err != nil || access.Token == refused {
					t.Errorf("no new token: %v", err)
				}
			})
		}
		all.Wait()
	}
	if openAI.Count("refresh") != rounds || openAI.Count("refuse") != 0 {
		t.Error(openAI.Log())
	}
}

func TestARefreshIsStoredAlthoughItsRequestIsCancelled(t *testing.T) {
	openAI, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	ctx, cancel := context.WithCancel(t.Context())
	openAI.Behave(logintest.Behaviour{Rotated: cancel})
	_, _ = plan.Fresh(ctx, fresh(t, plan, "").Token) // the outcome is no longer wanted
	fresh(t, plan, fresh(t, plan, "").Token)
	if openAI.Count("refresh") != 2 {
		t.Error(openAI.Log())
	}
}

func TestOnlyARefusalEndsTheLogin(t *testing.T) {
	openAI, plan := setUp(t)
	openAI.Behave(logintest.Behaviour{Life: -time.Minute})
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	openAI.Behave(logintest.Behaviour{TokenStatus: http.StatusServiceUnavailable})
	if _, err := plan.Fresh(t.Context(), ""); err == nil || errors.Is(err, login.ErrLoggedOut) {
		t.Errorf("an outage gave %v", err)
	}
	openAI.Behave(logintest.Behaviour{})
	token := fresh(t, plan, "").Token

	openAI.Revoke()
	for range 2 {
		if _, err := plan.Fresh(t.Context(), token); !errors.Is(err, login.ErrLoggedOut) || !strings.Contains(err.Error(), "belay login chatgpt") {
			t.Errorf("a revoked token gave %v", err)
		}
	}
	if !plan.Exists() || openAI.Count("refuse refresh") != 1 {
		t.Errorf("the plan is forgotten, or a dead token was sent again:\n%s", openAI.Log())
	}
}

func TestALogoutRemovesTheTokensAlthoughOpenAIIsDown(t *testing.T) {
	openAI, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	openAI.Behave(logintest.Behaviour{TokenStatus: http.StatusBadGateway})
	if err := plan.Logout(t.Context()); !errors.Is(err, login.ErrNotRevoked) || plan.Exists() {
		t.Errorf("got %v; tokens are stored: %t", err, plan.Exists())
	}
}

func TestDamagedTokensAskForALogin(t *testing.T) {
	_, plan := setUp(t)
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	must(t, os.WriteFile(plan.Where(), []byte(`{"access`), 0o600))
	if _, err := plan.Fresh(t.Context(), ""); !errors.Is(err, login.ErrLoggedOut) {
		t.Errorf("got %v", err)
	}
	must(t, plan.Login(t.Context(), atBrowser(t), false))
	fresh(t, plan, "")
}

func TestOpenRouter(t *testing.T) {
	baseURL := logintest.StartOpenRouter(t)
	var told []string
	for _, user := range []login.User{atBrowser(t), pasting(t, &told, func(address string) []string {
		return []string{strings.Replace(address, "/callback/", "/callback/x", 1), address}
	})} {
		if key, err := login.OpenRouter(t.Context(), user, baseURL); key != logintest.OpenRouterKey {
			t.Errorf("got %q, %v", key, err)
		}
	}
	if len(told) != 1 {
		t.Errorf("the user was told %q", told)
	}
	wrongCode := pasting(t, &told, func(address string) []string { return []string{address + "x"} })
	if _, err := login.OpenRouter(t.Context(), wrongCode, baseURL); err == nil || !strings.Contains(err.Error(), "Invalid code") {
		t.Errorf("a wrong code gave %v", err)
	}
}
