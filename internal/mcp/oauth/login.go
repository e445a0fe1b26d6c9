package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/belay/belay/internal/login"
)

const (
	basicAuth = "client_secret_basic"
	postAuth  = "client_secret_post"
	noAuth    = "none"
)

// Login gets and stores tokens.
func (c Client) Login(ctx context.Context, user login.User) error {
	old, err := c.load()
	if err != nil {
		return err
	}
	asked, err := c.probe(ctx)
	if err != nil {
		return err
	}
	// Some servers refuse only certain calls, and not the probe.
	asked.Metadata, asked.Scope = cmp.Or(asked.Metadata, old.Challenge.Metadata), cmp.Or(old.Challenge.Scope, asked.Scope)
	res, iss, err := c.discover(ctx, asked)
	if err != nil {
		return err
	}
	if !slices.Contains(iss.Challenges, "S256") {
		return fmt.Errorf("the authorization server %s does not offer PKCE with S256", iss.Issuer)
	}
	if old.Issuer != iss.Issuer {
		old = account{} // a client ID and scopes are valid at only one issuer
	}
	a := account{Issuer: iss.Issuer, TokenURL: iss.TokenURL, Resource: res.Resource, Scopes: c.scopes(old.Scopes, asked, res, iss)}
	back, err := c.listen(ctx, old.Port)
	if err != nil {
		return err
	}
	defer back.Close()
	if a.registration, err = c.identify(ctx, iss, old.registration, back); err != nil {
		return err
	}
	grant, err := authorize(ctx, a, iss, back, user)
	if err == nil {
		err = c.redeem(ctx, &a, grant)
	}
	if errors.Is(err, login.ErrRefused) {
		_ = c.Logout(ctx) // the registration may be what has expired
	}
	if err != nil {
		return err
	}
	_, err = c.update(ctx, func(stored *account) error { *stored = a; return nil })
	return err
}

// scopes includes the scopes that belay already has, so that a step-up loses none.
func (c Client) scopes(held []string, asked challenge, res resource, iss issuer) []string {
	scopes := slices.Concat(held, c.Server.OAuth.Scopes, strings.Fields(asked.Scope))
	if len(scopes) == 0 {
		scopes = res.Scopes
	}
	if len(scopes) > 0 && slices.Contains(iss.Scopes, "offline_access") {
		scopes = append(scopes, "offline_access") // for a refresh token
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// listen prefers the port that the client was registered with.
func (c Client) listen(ctx context.Context, registered int) (*login.Callback, error) {
	if port := c.Server.OAuth.CallbackPort; port != 0 {
		return login.Listen(ctx, "/callback", port)
	}
	return login.Listen(ctx, "/callback", registered, 0)
}

func (c Client) identify(ctx context.Context, iss issuer, old registration, back *login.Callback) (registration, error) {
	own, port := c.Server.OAuth, back.Port()
	switch {
	case own.ClientID != "":
		return registration{ClientID: own.ClientID, ClientSecret: own.ClientSecret, AuthMethod: authMethod(iss, own.ClientSecret)}, nil
	case own.ClientMetadataURL != "" && iss.TakesURLAsID:
		return registration{ClientID: own.ClientMetadataURL, AuthMethod: noAuth}, nil
	case old.ClientID != "" && old.Port == port:
		return old, nil
	case iss.RegisterURL == "":
		return old, fmt.Errorf("%s does not register clients: make one there, and set oauth.clientId in the server's entry", iss.Issuer)
	}
	wish := noAuth
	if len(iss.AuthMethods) > 0 && !slices.Contains(iss.AuthMethods, noAuth) {
		wish = authMethod(iss, "one")
	}
	request, _ := json.Marshal(map[string]any{ // strings cannot fail
		"client_name": "belay", "application_type": "native", "redirect_uris": []string{back.URL()},
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"}, "token_endpoint_auth_method": wish,
	})
	var made struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Method string `json:"token_endpoint_auth_method"`
	}
	if err := c.exchangeJSON(ctx, http.MethodPost, iss.RegisterURL, bytes.NewReader(request), &made); err != nil {
		return old, fmt.Errorf("register belay: %w", err)
	}
	made.Method = cmp.Or(made.Method, authMethod(iss, made.Secret))
	if made.Method == noAuth {
		made.Secret = ""
	}
	return registration{made.ID, made.Secret, made.Method, port}, nil
}

func authMethod(iss issuer, secret string) string {
	switch {
	case secret == "" || slices.Equal(iss.AuthMethods, []string{noAuth}):
		return noAuth
	case slices.Contains(iss.AuthMethods, postAuth) && !slices.Contains(iss.AuthMethods, basicAuth):
		return postAuth
	}
	return basicAuth
}

// authorize gets the user's approval, and returns the grant to redeem.
func authorize(ctx context.Context, a account, iss issuer, back *login.Callback, user login.User) (url.Values, error) {
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	page := oauth2.Config{ClientID: a.ClientID, Endpoint: oauth2.Endpoint{AuthURL: iss.AuthorizeURL}, RedirectURL: back.URL(), Scopes: a.Scopes}
	answer, err := back.Await(ctx, user, page.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.Resource)), state)
	if err != nil {
		return nil, err
	}
	// RFC 9207: a code from another issuer must not go to this one's token endpoint.
	if (iss.SendsIssuer || answer.Has("iss")) && answer.Get("iss") != iss.Issuer {
		return nil, fmt.Errorf("the answer came from %q, and not from %s", answer.Get("iss"), iss.Issuer)
	}
	code, err := login.Code(answer)
	return url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back.URL()}}, err
}
