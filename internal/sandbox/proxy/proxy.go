// Package proxy carries connections out of a sandbox. It has an HTTP proxy that checks each connection
// first, and port forwarding.
package proxy

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// Rules decide on connections.
type Rules struct {
	// Admit returns nil if "host:port" may be reached. It may wait for the user.
	Admit func(ctx context.Context, address string) error
	// Trusted reports whether a name may lead to this machine.
	Trusted func(name string) bool
}

// A Server is a running proxy.
type Server struct {
	rules     Rules
	server    *http.Server
	transport *http.Transport
	// upstream is the user's own proxy for a URL, or nil.
	upstream func(*url.URL) (*url.URL, error)
	stop     context.CancelFunc
}

// Serve runs a proxy until it is closed.
func Serve(listener net.Listener, rules Rules) *Server {
	life, stop := context.WithCancel(context.Background())
	s := &Server{rules: rules, stop: stop, upstream: usersProxy()}
	s.transport = &http.Transport{
		Proxy:              func(r *http.Request) (*url.URL, error) { return s.upstream(r.URL) },
		DialContext:        s.dial,
		DisableCompression: true,
		IdleConnTimeout:    time.Minute,
	}
	s.server = &http.Server{
		Handler: s, ReadHeaderTimeout: time.Minute, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return life },
	}
	go s.server.Serve(listener) //nolint:errcheck // it ends with Close
	return s
}

// usersProxy returns the user's own proxy settings. It bypasses them for this machine's names, which a
// remote proxy cannot reach.
func usersProxy() func(*url.URL) (*url.URL, error) {
	settings := httpproxy.FromEnvironment()
	settings.NoProxy += ",.localhost"
	return settings.ProxyFunc()
}

// quiet discards the library's log: the command gets each error in its response.
var quiet = log.New(io.Discard, "", 0)

// Close ends the proxy and its connections.
func (s *Server) Close() {
	s.stop()
	_ = s.server.Close()
	s.transport.CloseIdleConnections()
}

// targetKey holds, in a request's context, the address that was admitted.
type targetKey struct{}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	port := r.URL.Port()
	if r.Method != http.MethodConnect {
		port = cmp.Or(port, map[string]string{"http": "80", "https": "443"}[r.URL.Scheme])
	}
	name := strings.ToLower(strings.TrimSuffix(r.URL.Hostname(), "."))
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || !plainHost().MatchString(name) {
		http.Error(w, "this is the proxy of belay's sandbox, and the request names no host and port", http.StatusBadRequest)
		return
	}
	address := net.JoinHostPort(name, strconv.FormatUint(number, 10))
	if err := s.rules.Admit(r.Context(), address); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), targetKey{}, address))
	if r.Method == http.MethodConnect {
		s.tunnel(w, r, address)
		return
	}
	forwarder := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.Host = address },
		Transport: s.transport, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { unreachable(w, err) },
	}
	forwarder.ServeHTTP(w, r)
}

var plainHost = plaintext.LazyRegexp(`^[a-z0-9_.:-]{1,253}$`)

// unreachable replies with an error. It redacts it, since it may quote the address of the user's own
// proxy.
func unreachable(w http.ResponseWriter, err error) {
	http.Error(w, redact.String(err.Error()), http.StatusBadGateway)
}

func (s *Server) tunnel(w http.ResponseWriter, r *http.Request, address string) {
	far, err := s.connect(r.Context(), address)
	if err != nil {
		unreachable(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // it is in the buffer
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	if _, err := far.Write(early); err == nil {
		join(r.Context(), near, far)
	}
}
