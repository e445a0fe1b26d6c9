package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

const (
	requestTimeout = 30 * time.Second
	// maxDocument is far above a list of models, whose entries can each have a long prompt.
	maxDocument = 16 << 20
)

// ErrRefused means that the authorization server will give no token for a grant.
var ErrRefused = errors.New("the authorization server refused")

// HTTPClient returns a client that follows no redirect, which could take a code or a secret elsewhere.
// With a nil base it uses the default transport.
func HTTPClient(base http.RoundTripper) *http.Client {
	return &http.Client{Transport: base, Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Redeem trades the code or the refresh token in the request's EndpointParams for tokens, and registers those
// for redaction. That type of request, unlike oauth2.Config, can name the resource in a refresh too.
func Redeem(ctx context.Context, client *http.Client, request clientcredentials.Config) (*oauth2.Token, error) {
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// A gateway's 403 or 404 says nothing about the grant, unless it has OAuth's error code.
		status := refusal.Response.StatusCode
		coded := refusal.ErrorCode != "" && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
		if coded || status == http.StatusBadRequest || status == http.StatusUnauthorized {
			return nil, fmt.Errorf("%w: %s", ErrRefused, redact.String(strings.TrimSpace(fmt.Sprint(status, " ", refusal.ErrorCode, " ", refusal.ErrorDescription))))
		}
		return nil, fmt.Errorf("the authorization server answered %s", refusal.Response.Status)
	}
	if err != nil {
		return nil, fmt.Errorf("get a token: %w", err)
	}
	redact.Secret(token.AccessToken, token.RefreshToken)
	return token, nil
}

// RenewalTime returns when to refresh a token: margin before its end, or a tenth of its life if that is less.
// It is zero for a token without an end.
func RenewalTime(token *oauth2.Token, margin time.Duration) time.Time {
	if token.Expiry.IsZero() {
		return time.Time{}
	}
	return token.Expiry.Add(-min(margin, time.Until(token.Expiry)/10))
}

// send makes a request, and decodes the JSON of its reply unless into is nil.
func send(ctx context.Context, method, address string, header http.Header, body string, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	reply, err := HTTPClient(nil).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxDocument))
	switch {
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answered %s: %s", request.Host, reply.Status, plaintext.Head(redact.String(strings.TrimSpace(string(data))), 300))
	case err != nil || into == nil:
		return err
	}
	return json.Unmarshal(data, into)
}
