// Package logintest has stand-ins for the services that belay logs in to. They are written from the
// services' guides, and refuse what those say is refused.
package logintest

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	resource  = "https://api.openai.com/v1"
	allScopes = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
)

type object = map[string]any

// Behaviour is what a test can change about [OpenAI]. The zero value is a good day.
type Behaviour struct {
	// Denies has the user say no in the browser.
	Denies bool
	// Scope replaces the scopes that are granted.
	Scope string
	// Claims replace those of the ID token, and Forges signs it with another key.
	Claims map[string]any
	Forges bool
	// Life is that of an access token, in place of an hour.
	Life time.Duration
	// TokenStatus, if set, is the answer of the endpoints for tokens and their revocation.
	TokenStatus int
	// Rotated is called when a refresh token has been used up, before the answer is sent.
	Rotated func()
	// LimitedUntil is when the plan's limit resets. NamedReset is the time that the error names, if any.
	LimitedUntil time.Time
	NamedReset   time.Duration
	// LimitsInStream reports the limit within a stream, and not as a 429.
	LimitsInStream bool
}

// OpenAI is the authorization server and the API of a ChatGPT plan. A request that breaks their rules fails the test.
type OpenAI struct {
	// URL is the issuer's.
	URL string
	tb  testing.TB

	mu        sync.Mutex
	behaviour Behaviour
	hostID    string
	clients   []string
	codes     map[string]url.Values // the query of the page that each came from
	access    map[string]time.Time  // with each one's end
	refresh   map[string]string     // the unused ones, with their client IDs
	issued    []string
	script    []Reply
	log       []string
}

// NewOpenAI returns a handler, which the caller must serve at address.
func NewOpenAI(tb testing.TB, address string) *OpenAI {
	return &OpenAI{URL: address, tb: tb, codes: map[string]url.Values{}, access: map[string]time.Time{}, refresh: map[string]string{}}
}

// StartOpenAI serves one on loopback until the test ends.
func StartOpenAI(tb testing.TB) *OpenAI {
	server := httptest.NewUnstartedServer(nil)
	o := NewOpenAI(tb, "http://"+server.Listener.Addr().String())
	server.Config.Handler = o
	server.Start()
	tb.Cleanup(server.Close)
	return o
}

func (o *OpenAI) locked(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
}

// Behave replaces the behaviour.
func (o *OpenAI) Behave(b Behaviour) { o.locked(func() { o.behaviour = b }) }

// Expire ends the access tokens before their time.
func (o *OpenAI) Expire() { o.locked(func() { clear(o.access) }) }

// Revoke ends all tokens, as disconnecting belay in ChatGPT's settings does.
func (o *OpenAI) Revoke() { o.locked(func() { clear(o.access); clear(o.refresh) }) }

// Tokens returns all that were ever issued.
func (o *OpenAI) Tokens() (all []string) {
	o.locked(func() { all = slices.Clone(o.issued) })
	return all
}

// Log returns what has happened, one thing a line: register, authorize, redeem, refresh, refuse refresh,
// revoke, refuse token, limit, or respond with the request's body.
func (o *OpenAI) Log() (text string) {
	o.locked(func() { text = strings.Join(o.log, "\n") })
	return text
}

// Count returns how many lines of the log start with a word.
func (o *OpenAI) Count(word string) int { return strings.Count("\n"+o.Log(), "\n"+word) }

func (o *OpenAI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, found := map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /.well-known/openid-configuration": o.describe,
		"GET /.well-known/jwks.json":            serveKeys,
		"GET /api/accounts/authorize":           o.authorize,
		"POST /api/accounts/oauth/token":        o.token,
		"POST /api/accounts/oauth/revoke":       o.revoke,
		"GET /v1/models":                        o.models,
		"POST /v1/responses":                    o.respond,
	}[r.Method+" "+r.URL.Path]
	err := errors.New("there is no such route")
	if found {
		o.locked(func() { err = route(w, r) })
	}
	if err != nil {
		o.tb.Errorf("OpenAI refuses %s: %v", r.URL.Path, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func answer(w http.ResponseWriter, status int, body object) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone is no fault
	return nil
}

// require returns an error for each field that does not have its value.
func require(got url.Values, want map[string]string) (err error) {
	for name, value := range want {
		if got.Get(name) != value {
			err = errors.Join(err, fmt.Errorf("%s is %q, and not %q", name, got.Get(name), value))
		}
	}
	return err
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func challengeOf(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return encode(sum[:])
}

func (o *OpenAI) authorize(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	client, host := query.Get("client_id"), query.Get("ext_agent_host_id")
	o.hostID = cmp.Or(o.hostID, host)
	want := map[string]string{"response_type": "code", "code_challenge_method": "S256", "resource": resource, "scope": allScopes, "ext_agent_host_id": o.hostID, "agent_name_hint": ""}
	isNew := client == "dynamic_agent_client"
	if isNew {
		want["agent_name_hint"] = "belay"
	}
	back, err := url.Parse(query.Get("redirect_uri"))
	switch {
	case err != nil || back.Scheme != "http" || back.Hostname() != "127.0.0.1" || back.Path != "/auth/callback":
		return fmt.Errorf("the redirect %q is not allowed", query.Get("redirect_uri"))
	case query.Get("state") == "" || query.Get("nonce") == "" || query.Get("code_challenge") == "" || !strings.HasPrefix(host, "urn:uuid:"):
		return errors.New("it needs a state, a nonce, a challenge and a host ID")
	case !isNew && !slices.Contains(o.clients, client):
		return fmt.Errorf("there is no client %q", client)
	}
	if err := require(query, want); err != nil {
		return err
	}
	result := url.Values{"state": {query.Get("state")}}
	if o.behaviour.Denies {
		result.Set("error", "access_denied")
	} else {
		if isNew {
			client = "oaiapp_" + rand.Text()
			o.clients, o.log = append(o.clients, client), append(o.log, "register")
			query.Set("client_id", client)
			result.Set("client_id", client)
		}
		result.Set("code", rand.Text())
		o.codes[result.Get("code")], o.log = query, append(o.log, "authorize")
	}
	http.Redirect(w, r, back.String()+"?"+result.Encode(), http.StatusFound)
	return nil
}

func (o *OpenAI) token(w http.ResponseWriter, r *http.Request) error {
	if o.behaviour.TokenStatus != 0 {
		return answer(w, o.behaviour.TokenStatus, object{})
	}
	if err := r.ParseForm(); err != nil {
		return err
	}
	form, nonce := r.PostForm, ""
	want := map[string]string{"resource": resource, "client_secret": "", "scope": ""}
	isRefresh := form.Get("grant_type") == "refresh_token"
	if isRefresh {
		client, isUnused := o.refresh[form.Get("refresh_token")]
		if !isUnused { // a second use ends the whole log-in
			clear(o.refresh)
			clear(o.access)
			o.log = append(o.log, "refuse refresh")
			return answer(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		}
		delete(o.refresh, form.Get("refresh_token"))
		want["client_id"], o.log = client, append(o.log, "refresh")
	} else {
		page := o.codes[form.Get("code")]
		delete(o.codes, form.Get("code"))
		if page.Get("code_challenge") != challengeOf(form.Get("code_verifier")) {
			return errors.New("the code is unknown, or the verifier is not its own")
		}
		want["grant_type"], want["client_id"], want["redirect_uri"] = "authorization_code", page.Get("client_id"), page.Get("redirect_uri")
		nonce, o.log = page.Get("nonce"), append(o.log, "redeem")
	}
	if err := require(form, want); err != nil {
		return err
	}
	tokens := o.issue(form.Get("client_id"), nonce)
	if isRefresh && o.behaviour.Rotated != nil {
		o.behaviour.Rotated()
	}
	return answer(w, http.StatusOK, tokens)
}

func (o *OpenAI) issue(client, nonce string) object {
	access, refresh := "access"+rand.Text(), "refresh"+rand.Text()
	life, scope := cmp.Or(o.behaviour.Life, time.Hour), cmp.Or(o.behaviour.Scope, allScopes)
	o.access[access], o.refresh[refresh], o.issued = time.Now().Add(life), client, append(o.issued, access, refresh)
	claims := object{"iss": o.URL, "aud": client, "sub": "user-1", "email": "user@example.com", "nonce": nonce, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, o.behaviour.Claims)
	key := signingKey()
	if o.behaviour.Forges {
		key = newKey()
	}
	tokens := object{"access_token": access, "token_type": "Bearer", "expires_in": int(life.Seconds()), "scope": scope, "id_token": sign(key, claims)}
	if strings.Contains(scope, "offline_access") {
		tokens["refresh_token"] = refresh
	}
	return tokens
}

func (o *OpenAI) revoke(w http.ResponseWriter, r *http.Request) error {
	if o.behaviour.TokenStatus != 0 {
		return answer(w, o.behaviour.TokenStatus, object{})
	}
	if client, ok := o.refresh[r.PostFormValue("token")]; ok {
		clear(o.refresh)
		clear(o.access)
		o.log = append(o.log, "revoke")
		return require(r.PostForm, map[string]string{"client_id": client, "token_type_hint": "refresh_token"})
	}
	return nil
}

func newKey() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // that size cannot fail
	return key
}

var signingKey = sync.OnceValue(newKey)

func sign(key *rsa.PrivateKey, claims object) string {
	payload, _ := json.Marshal(claims) // a test's own values
	text := encode([]byte(`{"alg":"RS256","kid":"one"}`)) + "." + encode(payload)
	sum := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:]) // the hash fits the key
	return text + "." + encode(signature)
}

func (o *OpenAI) describe(w http.ResponseWriter, _ *http.Request) error {
	return answer(w, http.StatusOK, object{"issuer": o.URL, "jwks_uri": o.URL + "/.well-known/jwks.json", "id_token_signing_alg_values_supported": []string{"RS256"}})
}

func serveKeys(w http.ResponseWriter, _ *http.Request) error {
	return answer(w, http.StatusOK, object{"keys": []object{{"kty": "RSA", "kid": "one", "alg": "RS256", "n": encode(signingKey().N.Bytes()), "e": "AQAB"}}})
}
