package login

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/redact"
)

// UsagePage is where the user sees a plan's limits, and the programs that may use it.
const UsagePage = "https://chatgpt.com/settings/usage"

var (
	// ErrLoggedOut means that only a new log-in helps.
	ErrLoggedOut = errors.New("no valid login for chatgpt")
	// ErrNotRevoked comes from a logout that has removed the tokens all the same.
	ErrNotRevoked = errors.New("the tokens are removed, but OpenAI has not confirmed that it revoked them; disconnect belay in ChatGPT's settings")

	errNoLogin = fmt.Errorf("%w; run `belay login chatgpt`", ErrLoggedOut)
	errEnded   = fmt.Errorf("%w: it has expired or was revoked; run `belay login chatgpt` again", ErrLoggedOut)
)

// A Plan is the log-in to a ChatGPT plan that all processes with these secrets share. It keeps nothing in
// memory, so each sees a refresh or a logout by another at its next request.
type Plan struct{ Secrets secrets.Store }

const tokensName = "chatgpt tokens"

// renewalMargin is within the six minutes before a token's end in which OpenAI wants it to be refreshed.
const renewalMargin = 5 * time.Minute

// tokens are a stored format. Those that OpenAI has refused are stored as empty: the plan then stays the
// default model and asks for a log-in, where a logout would move sessions to a key that is billed.
type tokens struct {
	service
	ClientID   string    `json:"clientId"`
	LoginID    string    `json:"loginId"`
	Access     string    `json:"access"`
	Refresh    string    `json:"refresh"`
	Renew      time.Time `json:"renew,omitzero"`
	Expiry     time.Time `json:"expiry,omitzero"`
	Background bool      `json:"background"`
}

func decodeTokens(stored string) (t tokens, err error) {
	if json.Unmarshal([]byte(stored), &t) != nil {
		return tokens{}, errNoLogin
	}
	redact.Secret(t.Access, t.Refresh)
	if t.Refresh == "" {
		return t, errEnded
	}
	return t, nil
}

func encode[T tokens | Profile](stored T) string {
	data, _ := json.Marshal(stored) // neither can fail
	return string(data)
}

func (t *tokens) redeem(ctx context.Context, grant url.Values) (*oauth2.Token, error) {
	grant.Set("resource", openAIAPI)
	token, err := Redeem(ctx, HTTPClient(nil), clientcredentials.Config{
		ClientID: t.ClientID, TokenURL: t.endpoint("oauth/token"), EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams,
	})
	if err == nil {
		t.Access, t.Refresh = token.AccessToken, cmp.Or(token.RefreshToken, t.Refresh)
		t.Renew, t.Expiry = RenewalTime(token, renewalMargin), token.Expiry
	}
	return token, err
}

// An Access is what a request to the plan needs.
type Access struct {
	// Token may be sent only to API.
	Token, API string
	// LoginID changes with each log-in, and not with a refresh.
	LoginID string
	// Background is the user's consent to requests while no one watches.
	Background bool
}

func (t *tokens) access() Access { return Access{t.Access, t.API, t.LoginID, t.Background} }

// Exists reports whether the user has logged in and not out. It does not open the keyring.
func (p Plan) Exists() bool { return p.Secrets.Has(tokensName) }

// Where says where the tokens are stored.
func (p Plan) Where() string { return p.Secrets.Where(tokensName) }

// HideTokens registers the tokens for redaction, if they are in a file that a command could print.
func (p Plan) HideTokens() { _, _ = decodeTokens(p.Secrets.InFile(tokensName)) }

func (p Plan) load(ctx context.Context) (tokens, error) {
	stored, err := p.Secrets.Read(ctx, tokensName)
	if err != nil {
		return tokens{}, err
	}
	return decodeTokens(stored)
}

func (p Plan) update(ctx context.Context, change func(*tokens) error) (t tokens, err error) {
	err = p.Secrets.Update(ctx, tokensName, func(stored string) (string, error) {
		if t, err = decodeTokens(stored); err != nil {
			return "", err
		}
		err := change(&t)
		return encode(t), err
	})
	return t, err
}

// Stored returns the access as it is stored, whose token may have expired. It sends nothing.
func (p Plan) Stored(ctx context.Context) (Access, error) {
	t, err := p.load(ctx)
	return t.access(), err
}

// Fresh returns an access whose token is refreshed if it is due, or is the one that was just refused.
// Among all processes only one refreshes it, since a refresh token works once.
func (p Plan) Fresh(ctx context.Context, refused string) (Access, error) {
	isStale := func(t tokens) bool { return t.Access == refused || !t.Renew.IsZero() && time.Now().After(t.Renew) }
	old, err := p.load(ctx)
	if err != nil || !isStale(old) {
		return old.access(), err
	}
	t, err := p.update(ctx, func(t *tokens) error {
		if !isStale(*t) {
			return nil // another request was first
		}
		// A refresh that is abandoned halfway may have used up the refresh token.
		_, err := t.redeem(context.WithoutCancel(ctx), url.Values{"grant_type": {"refresh_token"}, "refresh_token": {t.Refresh}})
		switch {
		case errors.Is(err, ErrRefused):
			t.Access, t.Refresh = "", ""
		case err != nil && (t.Access == refused || time.Now().After(t.Expiry)): // else the old token still serves
			return fmt.Errorf("refresh the login: %w", err)
		}
		return nil
	})
	if err == nil && t.Refresh == "" {
		err = errEnded
	}
	return t.access(), err
}

// AllowBackground stores the user's consent to requests while no one watches. It lasts until the next log-in.
func (p Plan) AllowBackground(ctx context.Context) error {
	_, err := p.update(ctx, func(t *tokens) error {
		t.Background = true
		return nil
	})
	return err
}

// Logout removes the tokens, and has OpenAI revoke them. The profile stays, for the next log-in.
func (p Plan) Logout(ctx context.Context) error {
	var last tokens
	err := p.Secrets.Update(ctx, tokensName, func(stored string) (string, error) {
		last, _ = decodeTokens(stored) // then there is nothing to revoke
		return "", nil
	})
	if err != nil || last.Refresh == "" {
		return err
	}
	form := url.Values{"token": {last.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {last.ClientID}}
	err = send(ctx, http.MethodPost, last.endpoint("oauth/revoke"), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode(), nil)
	if err != nil {
		return fmt.Errorf("%w (%w)", ErrNotRevoked, err)
	}
	return nil
}
