package dial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/plaintext"
)

// Open connects and performs the handshake, in at most this many tries.
func (d *Dialer) Open(ctx context.Context, tries int) (*Conn, error) {
	if err := d.opts.Entry.Err; err != nil {
		return nil, err
	}
	if err := d.checkMalware(ctx); err != nil {
		return nil, err
	}
	known := d.modes.load()
	waits := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for try, mode := 1, known; ; try++ {
		c, err := d.openIn(ctx, mode)
		if err == nil {
			if c.mode != known {
				d.modes.store(c.mode)
			}
			d.noteSession(c)
			return c, nil
		}
		if IsPermanent(err) || try >= tries || !lifetime.Sleep(ctx, waits.NextBackOff()) {
			// The next attempt probes again, unless this one was merely abandoned.
			if !errors.Is(err, context.Canceled) && !errors.Is(err, ErrClosed) {
				d.modes.forget()
				cause, _, _ := strings.Cut(err.Error(), stderrHeading) // the log already has the stderr
				d.log.Note("could not connect: " + cause)
			}
			return nil, err
		}
		// Some servers crash on a probe, and the cached mode may be out of date.
		if mode == probeMode && d.opts.Entry.URL == "" {
			mode = legacyMode
		} else {
			mode = probeMode
		}
	}
}

// OpenLegacy makes one more connection to a server that is up, with the legacy handshake. The caller must
// end it.
func (d *Dialer) OpenLegacy(ctx context.Context) (*Conn, error) { return d.connectIn(ctx, legacyMode) }

func (d *Dialer) openIn(ctx context.Context, mode handshakeMode) (*Conn, error) {
	if d.opts.Entry.SSE {
		mode = sseMode
	}
	c, err := d.connectIn(ctx, mode)
	switch {
	case errors.Is(err, transport.ErrLegacySSEServer):
		if c, err = d.connectIn(ctx, sseMode); err != nil {
			err = fmt.Errorf("it speaks neither streamable HTTP nor SSE at this url: %w", err)
		}
	case err == nil && c.Modern() && c.caps.Tasks != nil && !c.HasExtension() && d.opts.Entry.TasksMode != config.TasksNever:
		// It speaks both protocols, but has tasks only in the legacy one.
		c.close(ctx)
		if c, err = d.connectIn(ctx, legacyMode); err != nil {
			return d.connectIn(ctx, probeMode)
		}
	}
	return c, err
}

func (d *Dialer) connectIn(ctx context.Context, mode handshakeMode) (*Conn, error) {
	c, err := d.start(ctx, mode, Session{})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	err = c.handshake(ctx, mode)
	if err != nil && mode == probeMode && c.Alive() && ctx.Err() == nil && time.Since(began) >= probeTimeout(c.entry) {
		err = c.handshake(ctx, mode) // a modern server that was slow to start has missed the probe
	}
	if err != nil {
		defer c.end()
		return nil, c.Explain(err)
	}
	return c, nil
}

// probeTimeout is how long a server gets to answer server/discover. One that ignores it must have time
// left for the legacy handshake.
func probeTimeout(entry Entry) time.Duration { return min(5*time.Second, entry.ConnectLimit()/2) }

func (c *Conn) handshake(ctx context.Context, mode handshakeMode) error {
	var hello mcpgo.InitializeRequest
	hello.Params.ClientInfo, hello.Params.Capabilities = identity(), capabilities(c.entry, false)
	if mode != probeMode {
		hello.Params.ProtocolVersion = mcpgo.LATEST_LEGACY_PROTOCOL_VERSION
	}
	var wire transport.Interface = lenientWire{c.wire}
	if h, ok := c.wire.(transport.HTTPConnection); ok {
		wire = &handshakeWire{HTTPConnection: h}
	}
	result, err := client.NewClient(wire, client.WithDiscoverTimeout(probeTimeout(c.entry))).Initialize(ctx, hello)
	if err != nil {
		return fmt.Errorf("handshake: %w", err)
	}
	c.version, c.caps, c.session, c.mode = result.ProtocolVersion, result.Capabilities, c.wire.GetSessionId(), mode
	c.instructions = plaintext.Head(result.Instructions, 64<<10)
	if mode == probeMode && !c.Modern() {
		c.mode = legacyMode
	}
	return nil
}
