package web

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/permission"
)

// A Loopback is the private one of a session's sandbox. For the model, localhost means that first.
type Loopback interface {
	// Listens reports whether one of the session's commands listens on a port.
	Listens(port int) bool
	// DialOwn connects to such a command, and never to the user's own services.
	DialOwn(ctx context.Context, port int) (net.Conn, error)
}

// A stop is one address on a fetch's way. Whether it is the session's own server is settled before
// consent is, so that a server which stops meanwhile does not leave its request to the user's.
type stop struct {
	*url.URL
	// ownPort is zero unless the address is that of the session's own server.
	ownPort int
}

func (f *fetcher) stopAt(u *url.URL) stop {
	host := u.Hostname()
	isLocal := slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}, host) || strings.HasSuffix(host, ".localhost")
	if port, _ := strconv.Atoi(portOf(u)); isLocal && f.loopback.Listens(port) {
		return stop{u, port}
	}
	return stop{URL: u}
}

// needsNoQuestion holds in auto for the session's own server, which a command could reach unasked too.
func (s stop) needsNoQuestion(policy permission.Policy) bool {
	return s.ownPort != 0 && policy.Mode == permission.ModeAuto && policy.Judge(needOf(s.URL)).Refusal == nil
}
