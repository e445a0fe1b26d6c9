package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
)

const (
	connectTimeout = 60 * time.Second
	firstTries     = 3
	// eraLife is how long an old era is remembered: servers get upgraded.
	eraLife = 7 * 24 * time.Hour
)

// An era is the way in which a handshake is tried.
type era string

const (
	anyEra era = ""    // the newest, falling back to the old handshake
	oldEra era = "old" // initialize at once
	sseEra era = "sse" // the same, on the transport before streamable HTTP
)

// A hopeless error is one that trying again at once would not mend.
type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// open connects, and reads what the server offers.
func (s *server) open(ctx context.Context, tries int) (c *conn, err error) {
	if s.entry.Err != nil {
		return nil, s.entry.Err
	}
	if err := s.checkMalware(ctx); err != nil {
		return nil, err
	}
	known := s.knownEra()
	for try, e := 1, known; ; try++ {
		if c, err = s.openIn(ctx, e); err == nil {
			break
		}
		if _, final := errors.AsType[hopeless](err); final || try == tries || !pause(ctx, time.Duration(try)*200*time.Millisecond) {
			s.forgetEra(err)
			return nil, err
		}
		// Some servers die of a probe, and what is remembered may be wrong by now.
		if e == anyEra && s.entry.URL == "" {
			e = oldEra
		} else {
			e = anyEra
		}
	}
	if err := s.readOffers(ctx, c); err != nil {
		defer c.end()
		return nil, c.explain(err)
	}
	if c.era != known {
		s.rememberEra(c.era)
	}
	return c, nil
}

func (s *server) openIn(ctx context.Context, e era) (*conn, error) {
	if s.entry.SSE {
		e = sseEra
	}
	c, err := s.greet(ctx, e)
	switch {
	case errors.Is(err, transport.ErrLegacySSEServer):
		if c, err = s.greet(ctx, sseEra); err != nil {
			err = fmt.Errorf("it speaks neither streamable HTTP nor SSE at this url: %w", err)
		}
	case err == nil && c.modern() && c.caps.Tasks != nil && !c.hasExtension() && s.entry.TasksMode != config.TasksNever:
		// It speaks both eras, but has tasks only in the old one.
		c.close(ctx)
		if c, err = s.greet(ctx, oldEra); err != nil {
			return s.greet(ctx, anyEra)
		}
	}
	return c, err
}

func (s *server) greet(ctx context.Context, e era) (*conn, error) {
	c, err := s.dial(ctx, e, httpSession{})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	err = c.handshake(ctx, e)
	if err != nil && e == anyEra && c.alive() && ctx.Err() == nil && time.Since(began) >= s.probeTimeout() {
		err = c.handshake(ctx, e) // a new-era server that was slow to start has missed the probe
	}
	if err != nil {
		defer c.end()
		return nil, c.explain(err)
	}
	return c, nil
}

// probeTimeout is how long a server gets to answer server/discover. One that
// ignores it must have time left for the old handshake.
func (s *server) probeTimeout() time.Duration {
	return min(5*time.Second, cmp.Or(s.entry.ConnectTimeout, connectTimeout)/2)
}

func (c *conn) handshake(ctx context.Context, e era) error {
	var hello mcpgo.InitializeRequest
	hello.Params.ClientInfo, hello.Params.Capabilities = identity(), c.server.capabilities(false)
	if e != anyEra {
		hello.Params.ProtocolVersion = mcpgo.LATEST_LEGACY_PROTOCOL_VERSION
	}
	var wire transport.Interface = lenientWire{c.wire}
	if h, ok := c.wire.(transport.HTTPConnection); ok {
		wire = &greeter{HTTPConnection: h}
	}
	result, err := client.NewClient(wire, client.WithDiscoverTimeout(c.server.probeTimeout())).Initialize(ctx, hello)
	if err != nil {
		return fmt.Errorf("handshake: %w", err)
	}
	c.version, c.caps, c.session, c.era = result.ProtocolVersion, result.Capabilities, c.wire.GetSessionId(), e
	if e == anyEra && !c.modern() {
		c.era = oldEra
	}
	return nil
}

// An old server that ignores the probe costs its whole timeout, so the era is
// kept in a file for each address. It is a cache, and its errors are ignored.
func (s *server) eraFile() string {
	sum := sha256.Sum256([]byte(strings.Join(append([]string{s.entry.URL, s.dir()}, s.entry.Command...), "\x00")))
	return filepath.Join(s.set.host.Dirs.State, "mcp", "eras", hex.EncodeToString(sum[:12]))
}

func (s *server) knownEra() era {
	if info, err := os.Stat(s.eraFile()); err != nil || time.Since(info.ModTime()) > eraLife {
		return anyEra
	}
	data, _ := os.ReadFile(s.eraFile())
	if e := era(data); e == oldEra || e == sseEra && s.entry.URL != "" {
		return e
	}
	return anyEra
}

func (s *server) rememberEra(e era) {
	if s.entry.Local == nil && os.MkdirAll(filepath.Dir(s.eraFile()), 0o700) == nil {
		_ = os.WriteFile(s.eraFile(), []byte(e), 0o600)
	}
}

// forgetEra lets the next attempt probe again, unless this one was only given up.
func (s *server) forgetEra(cause error) {
	if !errors.Is(cause, context.Canceled) && !errors.Is(cause, errClosed) {
		_ = os.Remove(s.eraFile())
	}
}
