package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/belay/belay/internal/config"
)

const (
	maxBody    = 5 << 20
	maxHeaders = 256 << 10
	// lookupLimit is short, since behind a proxy the machine's own DNS may never answer.
	lookupLimit = 2 * time.Second
)

// A network is what a download needs of the world outside.
type network struct {
	proxy     func(*http.Request) (*url.URL, error)
	lookup    func(ctx context.Context, network, host string) ([]netip.Addr, error)
	timeLimit time.Duration
}

func realNetwork() network {
	return network{proxy: http.ProxyFromEnvironment, lookup: net.DefaultResolver.LookupNetIP, timeLimit: 30 * time.Second}
}

// A download is the requests of one call: the first, and those of its redirects.
type download struct {
	network
	loopback Loopback
	timeLeft time.Duration
	// publicOnly is set once a public host has answered.
	publicOnly bool
}

// A response has a location if it is a redirect, and otherwise a body.
type response struct {
	status      int
	location    string
	contentType string
	body        []byte
	cut         bool
}

var errPrivate = errors.New("that is a private address, and a redirect from a public one is never followed there")

// checkName refuses what can be refused without asking the user or DNS.
func (d *download) checkName(u *url.URL) error {
	if d.publicOnly && isPrivateHost(u.Hostname()) {
		return errPrivate
	}
	return nil
}

func (d *download) get(ctx context.Context, u stop) (response, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, d.timeLeft)
	defer cancel()
	got, err := d.roundTrip(ctx, u)
	d.timeLeft -= time.Since(began)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than the limit of %s; try again later, or another source", d.timeLimit)
	}
	return got, err
}

func (d *download) roundTrip(ctx context.Context, u stop) (response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return response{}, err
	}
	request.Header.Set("User-Agent", "belay/"+config.BelayVersion())
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5")
	proxy, err := d.proxy(request)
	if err != nil {
		return response{}, errors.New("HTTP_PROXY or HTTPS_PROXY is not a valid address") // err may quote a password
	}
	guard := &addressGuard{publicOnly: d.publicOnly}
	var dialer net.Dialer
	dial := dialer.DialContext
	if u.ownPort != 0 {
		proxy, dial = nil, func(ctx context.Context, _, _ string) (net.Conn, error) { return d.loopback.DialOwn(ctx, u.ownPort) }
	} else if proxy == nil {
		// The check is on the address that is dialled, since a name may resolve differently each time.
		dialer.Control = guard.control
	} else if err := d.checkBehindProxy(ctx, guard, u.Hostname()); err != nil {
		return response{}, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxy), DialContext: dial,
		DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxHeaders,
	}
	defer transport.CloseIdleConnections()
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	d.publicOnly = d.publicOnly || guard.sawPublic.Load()
	return read(reply)
}

// checkBehindProxy uses this machine's DNS, since the proxy does not say where it connects.
func (d *download) checkBehindProxy(ctx context.Context, guard *addressGuard, host string) error {
	if ip, err := netip.ParseAddr(host); err == nil {
		return guard.check(ip)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	addresses, _ := d.lookup(ctx, "ip", host) // often only the proxy can look names up
	if len(addresses) == 0 && !isPrivateHost(host) {
		guard.sawPublic.Store(true)
	}
	for _, ip := range addresses {
		if err := guard.check(ip); err != nil {
			return err
		}
	}
	return nil
}

// An addressGuard sees each address of one request before it is dialled.
type addressGuard struct {
	publicOnly bool
	sawPublic  atomic.Bool // IPv4 and IPv6 are dialled side by side
}

func (g *addressGuard) control(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.check(to.Addr())
}

func (g *addressGuard) check(ip netip.Addr) error {
	if isPublic(ip) {
		g.sawPublic.Store(true)
	} else if g.publicOnly {
		return errPrivate
	}
	return nil
}

func read(reply *http.Response) (response, error) {
	got := response{status: reply.StatusCode, contentType: reply.Header.Get("Content-Type")}
	redirects := []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}
	if location := reply.Header.Get("Location"); location != "" && slices.Contains(redirects, got.status) {
		got.location = location
		return got, nil
	}
	if kind := mediaType(got.contentType); isBinaryType(kind) {
		return got, binaryError(kind) // before its megabytes are read
	}
	// The transport has decompressed the body, so the limit is on the true size.
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxBody+1))
	if err != nil {
		return got, fmt.Errorf("the answer broke off: %w", err)
	}
	got.body, got.cut = body[:min(len(body), maxBody)], len(body) > maxBody
	return got, nil
}
