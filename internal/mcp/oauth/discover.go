package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// A resource is the MCP server's metadata (RFC 9728).
type resource struct {
	Resource string   `json:"resource"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// An issuer is the authorization server's metadata (RFC 8414).
type issuer struct {
	Issuer       string   `json:"issuer"`
	AuthorizeURL string   `json:"authorization_endpoint"`
	TokenURL     string   `json:"token_endpoint"`
	RegisterURL  string   `json:"registration_endpoint"`
	Scopes       []string `json:"scopes_supported"`
	AuthMethods  []string `json:"token_endpoint_auth_methods_supported"`
	Challenges   []string `json:"code_challenge_methods_supported"`
	TakesURLAsID bool     `json:"client_id_metadata_document_supported"`
	SendsIssuer  bool     `json:"authorization_response_iss_parameter_supported"`
}

// probe sends a request without a token, to get the server's challenge.
func (c Client) probe(ctx context.Context) (challenge, error) {
	body := `{"jsonrpc":"2.0","id":0,"method":"ping"}`
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Server.URL, strings.NewReader(body))
	if err != nil {
		return challenge{}, err
	}
	for name, value := range c.Server.Headers {
		r.Header.Set(name, value)
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	reply, err := c.http().Do(r)
	if err != nil {
		return challenge{}, err
	}
	defer reply.Body.Close()
	return challengeOf(reply), nil
}

func (c Client) discover(ctx context.Context, asked challenge) (res resource, iss issuer, err error) {
	server, err := url.Parse(c.Server.URL)
	if err != nil {
		return res, iss, err
	}
	origin, path := server.Scheme+"://"+server.Host, strings.TrimSuffix(server.EscapedPath(), "/")
	const wellKnown = "/.well-known/oauth-protected-resource"
	if c.firstOf(ctx, &res, asked.Metadata, origin+wellKnown+path, origin+wellKnown) != nil || len(res.Servers) == 0 {
		// Before 2025-06-18 a server was its own issuer, with default paths.
		res = resource{Resource: origin + path}
		iss, err = c.findIssuer(ctx, origin)
		if errors.Is(err, errNoMetadata) {
			iss, err = issuer{Issuer: origin, AuthorizeURL: origin + "/authorize", TokenURL: origin + "/token", RegisterURL: origin + "/register", Challenges: []string{"S256"}}, nil
		}
		return res, iss, err
	}
	// Otherwise this server could get tokens that are meant for another.
	if named, _, _ := strings.Cut(res.Resource, "?"); !strings.HasPrefix(origin+path+"/", strings.TrimSuffix(named, "/")+"/") || len(named) < len(origin) {
		return res, iss, fmt.Errorf("the server's metadata is for %q, which is not this server", res.Resource)
	}
	iss, err = c.findIssuer(ctx, res.Servers[0])
	return res, iss, err
}

func (c Client) findIssuer(ctx context.Context, name string) (iss issuer, err error) {
	u, err := url.Parse(name)
	if err != nil {
		return iss, fmt.Errorf("the server names a bad authorization server: %w", err)
	}
	if err := checkSecure(name); err != nil { // otherwise anyone on the network path could choose the endpoints
		return iss, err
	}
	origin, path := u.Scheme+"://"+u.Host, strings.TrimSuffix(u.EscapedPath(), "/")
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	if err := c.firstOf(ctx, &iss, origin+oauth+path, origin+openID+path, origin+path+openID); err != nil {
		return iss, fmt.Errorf("%w for the authorization server %s", err, name)
	}
	if strings.TrimSuffix(iss.Issuer, "/") != strings.TrimSuffix(name, "/") {
		return iss, fmt.Errorf("the authorization server %s calls itself %q", name, iss.Issuer)
	}
	return iss, errors.Join(checkSecure(iss.AuthorizeURL), checkSecure(iss.TokenURL), checkSecure(cmp.Or(iss.RegisterURL, iss.TokenURL)))
}

// checkSecure also keeps anything but a web address from reaching the browser.
func checkSecure(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()) {
		return fmt.Errorf("the authorization server's address %q is not https", address)
	}
	return nil
}

var errNoMetadata = errors.New("there is no metadata")

// firstOf decodes the first of the addresses that answers with JSON.
func (c Client) firstOf(ctx context.Context, into any, addresses ...string) error {
	for _, address := range addresses {
		if address != "" && c.exchangeJSON(ctx, http.MethodGet, address, nil, into) == nil {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), errNoMetadata)
}

func (c Client) exchangeJSON(ctx context.Context, method, address string, body io.Reader, into any) error {
	r, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	r.Header.Set("Accept", "application/json")
	client := c.http()
	if body == nil {
		client.CheckRedirect = nil // the request has no secret in it
	} else {
		r.Header.Set("Content-Type", "application/json")
	}
	reply, err := client.Do(r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	if err != nil || reply.StatusCode/100 != 2 {
		return cmp.Or(err, fmt.Errorf("%s answered %s: %.200s", address, reply.Status, data))
	}
	return json.Unmarshal(data, into)
}
