package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/oauth"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// deleteTimeout keeps a dead server from holding up belay's exit.
const deleteTimeout = 500 * time.Millisecond

func (d *Dialer) dialHTTP(c *Conn, restore Session) (transport.Interface, error) {
	entry := c.entry
	base, err := d.roundTripper(c)
	if err != nil {
		return nil, err
	}
	// Ending another client's session would drop the results that it holds.
	borrowed := restore.ID != "" && d.opts.KeepSessions
	needed := func() bool { return borrowed || c.tasks.Load() > 0 }
	wire, err := transport.NewStreamableHTTP(entry.URL,
		transport.WithHTTPBasicClient(&http.Client{Transport: sessionKeeper{answerRepeater{base}, needed}, CheckRedirect: sameOrigin}),
		transport.WithHTTPHeaders(entry.Headers),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // it logs a 405 to GET, which is not an error
		transport.WithHTTPMaxMessageBytes(jsonrpc.MaxLine),
		transport.WithSession(restore.ID),
		transport.WithContinuousListening(),                                //nolint:staticcheck // core tasks push on this stream
		transport.WithContinuousListeningBackoff(time.Second, time.Minute), //nolint:staticcheck // the same
	)
	if err == nil {
		wire.SetProtocolVersion(restore.Version)
	}
	return wire, err
}

func (d *Dialer) dialSSE(c *Conn) (transport.Interface, error) {
	base, err := d.roundTripper(c)
	if err != nil {
		return nil, err
	}
	wire, err := transport.NewSSE(c.entry.URL,
		transport.WithHTTPClient(&http.Client{Transport: sseKeeper{base}, CheckRedirect: sameOrigin}),
		transport.WithHeaders(c.entry.Headers),
		transport.WithMaxMessageBytes(jsonrpc.MaxLine),
		transport.WithSSELogger(slog.New(slog.DiscardHandler)),
		transport.WithResponseTimeout(math.MaxInt64), // calls have their own timeouts
	)
	if err == nil {
		wire.SetConnectionLostHandler(func(error) { c.end() })
	}
	return wire, err
}

func (d *Dialer) roundTripper(c *Conn) (http.RoundTripper, error) {
	entry := c.entry
	pool, err := NewPool(entry.Server)
	if err != nil {
		return nil, permanent{err}
	}
	context.AfterFunc(c.life, pool.CloseIdleConnections)
	for name := range entry.Headers {
		entry.OAuth.Disabled = entry.OAuth.Disabled || strings.EqualFold(name, "Authorization")
	}
	if entry.OAuth.Disabled {
		return pool, nil
	}
	loginAs := entry.Name
	if entry.FromEditor {
		loginAs = entry.URL
	}
	return oauth.Client{Server: entry.Server, Secrets: d.opts.Dirs.Secrets(), Base: pool}.Transport(loginAs), nil
}

// NewPool returns a separate pool of HTTP connections, with the entry's TLS settings.
func NewPool(entry config.Server) (*http.Transport, error) {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost, pool.TLSClientConfig = maxPolls, &tls.Config{InsecureSkipVerify: entry.Insecure}
	if entry.CABundle != "" {
		pem, err := entry.ReadCABundle()
		if err != nil {
			return nil, fmt.Errorf("read caBundle: %w", err)
		}
		if pool.TLSClientConfig.RootCAs, err = x509.SystemCertPool(); err != nil {
			pool.TLSClientConfig.RootCAs = x509.NewCertPool()
		}
		if !pool.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the caBundle %s holds no PEM certificate", entry.CABundle)
		}
	}
	return pool, nil
}

// A handshakeWire is the transport for one handshake. It hides that the real transport listens
// continuously. Otherwise mcp-go would skip the modern protocol, in which it does not listen anyway.
type handshakeWire struct {
	transport.HTTPConnection
	refusal error
}

// SendRequest keeps an authorization failure of the probe as the cause. Otherwise a modern server's
// complaint about the legacy handshake would hide it.
func (g *handshakeWire) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	reply, err := g.HTTPConnection.SendRequest(ctx, r)
	if g.refusal != nil && (err != nil || reply.Error != nil) {
		return nil, g.refusal
	}
	g.refusal = unauthorized(err)
	normalizeHandshake(reply)
	return reply, err
}

// sameOrigin keeps a server's headers from following a redirect elsewhere.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if from := via[0].URL; next.URL.Scheme != from.Scheme || next.URL.Host != from.Host {
		return fmt.Errorf("redirected to another origin, %s://%s: if you trust it, make it the server's url", next.URL.Scheme, next.URL.Host)
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

// unauthorized returns what to tell the user if err is a refusal of our credentials.
func unauthorized(err error) error {
	if login, ok := errors.AsType[*oauth.LoginError](err); ok {
		return permanent{login}
	}
	if errors.Is(err, transport.ErrAuthorizationRequired) {
		return permanent{fmt.Errorf("%w: check the headers of its entry, where a token goes as Authorization: Bearer TOKEN", transport.ErrAuthorizationRequired)}
	}
	return nil
}
