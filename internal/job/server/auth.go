package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// admit returns who is asking, or refuses the request and returns nil.
func (t *Tokens) admit(w http.ResponseWriter, r *http.Request) *grant {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	found, open := t.find(token)
	local := isLoopback(r.Host)
	switch {
	case !originIsOwn(r, local):
		refuse(w, http.StatusForbidden, "requests from the pages of other sites are refused")
		return nil
	case open && !local: // against DNS rebinding: a web page can point a name of its own at 127.0.0.1
		refuse(w, http.StatusForbidden, "without tokens, the Host header must name a loopback address")
		return nil
	case !open && (found == nil || token == "" || !strings.EqualFold(scheme, "Bearer")):
		w.Header().Set("WWW-Authenticate", `Bearer realm="belay jobs"`)
		refuse(w, http.StatusUnauthorized, "send one of this server's tokens as Authorization: Bearer TOKEN")
		return nil
	}
	return found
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
