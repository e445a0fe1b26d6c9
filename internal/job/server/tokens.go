package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"
)

// errRevoked is the cause of a request's end when its token is no longer valid. Its job keeps running.
var errRevoked = errors.New("the request's token was revoked")

// MinPublicToken is the fewest characters that a token may have off loopback, where anyone can guess at it.
const MinPublicToken = 16

// IsShort reports whether a token is good only on loopback.
func IsShort(token string) bool { return utf8.RuneCountInString(token) < MinPublicToken }

// Tokens say who may use the server over HTTP. They can change while it runs.
type Tokens struct {
	mu     sync.Mutex
	grants map[credential]*grant
}

// A credential holds a token as a hash, so that comparing takes the same time
// whatever its length. The zero value stands for the server's own user, on a server without tokens.
type credential struct {
	principal string
	hash      [sha256.Size]byte
}

// A grant is a principal's access, which lasts until life ends.
type grant struct {
	principal string
	life      context.Context
	revoke    context.CancelFunc
}

// NewTokens takes each principal's bearer token. Without any, only the server's own user is admitted,
// as the principal "", and must name a loopback host.
func NewTokens(byPrincipal map[string]string) *Tokens {
	t := &Tokens{grants: map[credential]*grant{}}
	t.Set(byPrincipal)
	return t
}

// Set replaces the tokens, and ends the open requests that they would not admit.
func (t *Tokens) Set(byPrincipal map[string]string) {
	wanted := map[credential]bool{}
	for principal, token := range byPrincipal {
		wanted[credential{principal, sha256.Sum256([]byte(token))}] = true
	}
	if len(wanted) == 0 {
		wanted[credential{}] = true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for c, g := range t.grants {
		if !wanted[c] {
			g.revoke()
			delete(t.grants, c)
		}
	}
	for c := range wanted {
		if t.grants[c] == nil {
			g := &grant{principal: c.principal}
			g.life, g.revoke = context.WithCancel(context.Background())
			t.grants[c] = g
		}
	}
}

// find returns the token's grant or nil, and whether the server needs no token.
func (t *Tokens) find(token string) (found *grant, open bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own := t.grants[credential{}]; own != nil {
		return own, true
	}
	given := sha256.Sum256([]byte(token))
	for c, g := range t.grants {
		if subtle.ConstantTimeCompare(given[:], c.hash[:]) == 1 {
			found = g
		}
	}
	return found, false
}

// bind returns a context that also ends when the grant is revoked.
func (g *grant) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(g.life, func() { cancel(errRevoked) })
	return ctx, func() { stop(); cancel(nil) }
}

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
	case !open && IsShort(token) && arrivedOffLoopback(r):
		refuse(w, http.StatusForbidden, fmt.Sprintf("off loopback, a token needs at least %d characters", MinPublicToken))
		return nil
	case open:
		if err := checkOwnUser(r); err != nil {
			refuse(w, http.StatusForbidden, err.Error())
			return nil
		}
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
