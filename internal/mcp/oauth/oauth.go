// Package oauth authorizes belay at MCP servers: it runs the interactive login, and afterwards refreshes
// the tokens without the user.
//
// It does not use mcp-go's OAuth, which lacks scope selection, step-up, client ID metadata documents and a
// refresh after a 401.
package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/redact"
)

const requestTimeout = 30 * time.Second

// A Client is belay's OAuth client for one MCP server.
type Client struct {
	Server  config.Server
	Secrets secrets.Store
	// Base carries the requests, to the server and to its authorization server.
	Base http.RoundTripper
}

// An account is what is stored for a server's URL. It is a stored format.
type account struct {
	Issuer   string `json:"issuer,omitempty"`
	TokenURL string `json:"tokenUrl,omitempty"`
	Resource string `json:"resource,omitempty"`
	registration

	Access  string    `json:"access,omitempty"`
	Refresh string    `json:"refresh,omitempty"`
	Renew   time.Time `json:"renew,omitzero"`
	Scopes  []string  `json:"scopes,omitempty"`
	// Challenge is the server's last refusal, which the next login answers.
	Challenge challenge `json:"challenge,omitzero"`
}

// A registration is belay's identity at one issuer.
type registration struct {
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	AuthMethod   string `json:"authMethod,omitempty"`
	// Port is that of the redirect that was registered.
	Port int `json:"port,omitempty"`
}

func (c Client) key() string { return "mcp " + c.Server.URL }

func decodeAccount(stored string) (a account) {
	_ = json.Unmarshal([]byte(stored), &a) // then the user logs in again
	redact.Secret(a.Access, a.Refresh, a.ClientSecret)
	return a
}

func (c Client) load() (account, error) {
	stored, err := c.Secrets.Get(c.key())
	return decodeAccount(stored), err
}

func (c Client) update(ctx context.Context, change func(*account) error) (a account, err error) {
	err = c.Secrets.Update(ctx, c.key(), func(stored string) (string, error) {
		a = decodeAccount(stored)
		if err := change(&a); err != nil {
			return "", err
		}
		data, err := json.Marshal(a)
		return string(data), err
	})
	return a, err
}

// Logout forgets the tokens and the registration.
func (c Client) Logout(ctx context.Context) error { return c.Secrets.Set(ctx, c.key(), "") }

func (c Client) http() *http.Client { return login.HTTPClient(c.Base) }

// redeem trades a code or a refresh token for tokens.
func (c Client) redeem(ctx context.Context, a *account, grant url.Values) error {
	grant.Set("resource", a.Resource)
	request := clientcredentials.Config{ClientID: a.ClientID, ClientSecret: a.ClientSecret, TokenURL: a.TokenURL, EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	if a.AuthMethod == basicAuth {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := login.Redeem(ctx, c.http(), request)
	if err != nil {
		return err
	}
	a.Access, a.Refresh, a.Renew = token.AccessToken, cmp.Or(token.RefreshToken, a.Refresh), login.RenewalTime(token, 30*time.Second)
	return nil
}
