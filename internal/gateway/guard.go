package gateway

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Failed attempts are counted for all addresses together, since behind a proxy there is only one.
// Once they are used up, checks are slowed down, so that a device with an old token does not shut the user out.
const (
	freeFailures = 10
	failureEvery = 6 * time.Second
	// slowCheckEvery is the pace of checks from then on, and slowCheckWait how long one may wait for its turn.
	slowCheckEvery = 250 * time.Millisecond
	slowCheckWait  = 5 * time.Second
)

// A guard checks the token of each request.
type guard struct {
	want                 [sha256.Size]byte
	failures, slowChecks *rate.Limiter
}

func newGuard(token string) *guard {
	return &guard{
		want:       sha256.Sum256([]byte(token)),
		failures:   rate.NewLimiter(rate.Every(failureEvery), freeFailures),
		slowChecks: rate.NewLimiter(rate.Every(slowCheckEvery), 1),
	}
}

// admit reports whether a request has the token. If not, it has answered it.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) bool {
	isChecked := g.awaitTurn(r.Context())
	got := sha256.Sum256([]byte(tokenOf(r)))
	switch {
	case isChecked && subtle.ConstantTimeCompare(got[:], g.want[:]) == 1:
		return true
	case isChecked && g.failures.Allow():
		slog.Warn("a client has a wrong token, or none", "from", r.RemoteAddr)
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`, or as the subprotocol `bearer.TOKEN`", http.StatusUnauthorized)
	default:
		w.Header().Set("Retry-After", "6")
		http.Error(w, "too many attempts with a wrong token", http.StatusTooManyRequests)
	}
	return false
}

func (g *guard) awaitTurn(ctx context.Context) bool {
	if g.failures.Tokens() >= 1 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, slowCheckWait)
	defer cancel()
	return g.slowChecks.Wait(ctx) == nil
}

// tokenOf returns one token at most, so that a request is one guess.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for offered := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if token, found := strings.CutPrefix(strings.TrimSpace(offered), "bearer."); found {
			return token
		}
	}
	return ""
}
