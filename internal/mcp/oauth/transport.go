package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/plaintext"
)

// A LoginError means that the server refused a request without running it, and that the user must log in
// or supply a token.
type LoginError struct {
	server string
	scope  string
	// needsToken is set for a job server, which has tokens and no login.
	needsToken bool
}

func (e *LoginError) Error() string {
	if e.needsToken {
		return `it needs a token: ask its operator for one, and add headers: {Authorization: "Bearer ${JOBS_TOKEN}"} to the server's entry in the settings, with the token in JOBS_TOKEN`
	}
	need := "a login"
	if e.scope != "" {
		need = fmt.Sprintf("a login with more rights (%s)", e.scope)
	}
	return fmt.Sprintf("it needs %s: run `belay mcp login %s` in a terminal", need, e.server)
}

// A challenge is what a WWW-Authenticate header says.
type challenge struct {
	Metadata string `json:"metadata,omitempty"`
	Scope    string `json:"scope,omitempty"`
	Error    string `json:"error,omitempty"`
}

var challengeParam = plaintext.LazyRegexp(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]+))`)

func challengeOf(reply *http.Response) challenge {
	params := map[string]string{}
	for _, m := range challengeParam().FindAllStringSubmatch(strings.Join(reply.Header.Values("WWW-Authenticate"), ","), -1) {
		params[strings.ToLower(m[1])] = m[2] + m[3]
	}
	return challenge{params["resource_metadata"], params["scope"], params["error"]}
}

// Transport returns a round tripper that adds the stored token to requests.
// loginAs is what the user must give to `belay mcp login`.
func (c Client) Transport(loginAs string) http.RoundTripper {
	return &transport{Client: c, loginAs: loginAs}
}

type transport struct {
	Client
	loginAs string

	// mu is held during a refresh, so that other requests wait for its token.
	mu      sync.Mutex
	account account
	// modified is when the secret store last changed, as of reading account. A logout in another process
	// changes it.
	modified time.Time
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	token, err := t.token(r.Context(), nil)
	if err != nil {
		return nil, err
	}
	reply, err := t.send(r, token)
	if err == nil && refuses(reply) {
		// Another process may have logged in, or the token may have expired early.
		fresh, failed := t.token(r.Context(), &refusal{token, reply.StatusCode})
		if failed != nil {
			return nil, errors.Join(failed, reply.Body.Close())
		}
		if fresh != token && fresh != "" {
			_ = reply.Body.Close()
			reply, err = t.send(r, fresh)
		}
	}
	if err != nil || !refuses(reply) {
		return reply, err
	}
	_ = reply.Body.Close()
	need, asked := &LoginError{server: t.loginAs}, challengeOf(reply)
	need.needsToken = reply.Header.Get("WWW-Authenticate") == `Bearer realm="belay jobs"`
	if reply.StatusCode == http.StatusForbidden {
		need.scope = asked.Scope
	}
	_, _ = t.update(r.Context(), func(a *account) error { a.Challenge = asked; return nil }) // the login also asks the server itself
	return nil, need
}

func refuses(reply *http.Response) bool {
	return reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden && challengeOf(reply).Error == "insufficient_scope"
}

func (t *transport) send(r *http.Request, token string) (reply *http.Response, err error) {
	r = r.Clone(r.Context())
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if r.GetBody != nil {
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.Base.RoundTrip(r)
}

type refusal struct {
	token  string
	status int
}

// token returns the access token, if there is one. It is refreshed if it is due,
// or is the one that the server has just refused.
func (t *transport) token(ctx context.Context, refused *refusal) (_ string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if modified := t.Secrets.Modified(t.key()); !modified.Equal(t.modified) || refused != nil {
		if t.account, err = t.load(); err != nil {
			return "", err
		}
		t.modified = modified
	}
	stale := func(a account) bool {
		due := !a.Renew.IsZero() && time.Now().After(a.Renew)
		return a.Refresh != "" && (due || refused != nil && *refused == refusal{a.Access, http.StatusUnauthorized})
	}
	if !stale(t.account) {
		return t.account.Access, nil
	}
	// A refresh that is abandoned halfway may have used up the refresh token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
	defer cancel()
	fresh, err := t.update(ctx, func(a *account) error {
		if !stale(*a) {
			return nil // another process was first
		}
		err := t.redeem(ctx, a, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {a.Refresh}})
		if errors.Is(err, login.ErrRefused) {
			a.Access, a.Refresh, err = "", "", nil
		}
		return err
	})
	if err == nil {
		t.account = fresh
	}
	return t.account.Access, err
}
