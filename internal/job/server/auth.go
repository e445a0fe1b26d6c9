package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// An authenticator admits HTTP requests. It holds each principal's token as a hash, so
// that comparing takes the same time whatever the token's length.
type authenticator map[string][sha256.Size]byte

func newAuthenticator(tokens map[string]string) authenticator {
	g := authenticator{}
	for principal, token := range tokens {
		g[principal] = sha256.Sum256([]byte(token))
	}
	return g
}

// admit returns who is asking, or refuses the request.
func (g authenticator) admit(w http.ResponseWriter, r *http.Request) (principal string, ok bool) {
	local := isLoopback(r.Host)
	switch {
	case !originIsOwn(r, local):
		refuse(w, http.StatusForbidden, "requests from the pages of other sites are refused")
		return "", false
	case len(g) == 0 && !local: // a page can point a name of its own at 127.0.0.1
		refuse(w, http.StatusForbidden, "without tokens, the Host header must name a loopback address")
		return "", false
	case len(g) == 0:
		return "", true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	given := sha256.Sum256([]byte(token))
	for name, want := range g {
		if subtle.ConstantTimeCompare(given[:], want[:]) == 1 {
			principal, ok = name, true
		}
	}
	if !ok || token == "" || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", `Bearer realm="belay jobs"`)
		refuse(w, http.StatusUnauthorized, "send one of this server's tokens as Authorization: Bearer TOKEN")
		return "", false
	}
	return principal, true
}

func originIsOwn(r *http.Request, local bool) bool {
	if _, sent := r.Header["Origin"]; !sent {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || local && isLoopback(origin.Host))
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
