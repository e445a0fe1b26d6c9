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

// Open connects and shakes hands, in up to so many tries.
func (d *Dialer) Open(ctx context.Context, tries int) (*Conn, error) {
	if err := d.opts.Entry.Err; err != nil {
		return nil, err
	}
	if err := d.checkMalware(ctx); err != nil {
		return nil, err
	}
	known := d.eras.load()
	waits := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for try, e := 1, known; ; try++ {
		c, err := d.openIn(ctx, e)
		if err == nil {
			if c.era != known {
				d.eras.store(c.era)
			}
			d.noteSession(c)
			return c, nil
		}
		if IsPermanent(err) || try >= tries || !lifetime.Sleep(ctx, waits.NextBackOff()) {
			// The next attempt probes again, unless this one was only given up.
			if !errors.Is(err, context.Canceled) && !errors.Is(err, ErrClosed) {
				d.eras.forget()
				cause, _, _ := strings.Cut(err.Error(), lastWords) // the log has those
				d.log.Note("could not connect: " + cause)
			}
			return nil, err
		}
		// Some servers die of a probe, and what is remembered may be wrong by now.
		if e == anyEra && d.opts.Entry.URL == "" {
			e = oldEra
		} else {
			e = anyEra
		}
	}
}

// OpenOld makes one more connection to a server that is up, with the handshake
// from before 2026-07-28. The caller must end it.
func (d *Dialer) OpenOld(ctx context.Context) (*Conn, error) { return d.connectIn(ctx, oldEra) }

func (d *Dialer) openIn(ctx context.Context, e era) (*Conn, error) {
	if d.opts.Entry.SSE {
		e = sseEra
	}
	c, err := d.connectIn(ctx, e)
	switch {
	case errors.Is(err, transport.ErrLegacySSEServer):
		if c, err = d.connectIn(ctx, sseEra); err != nil {
			err = fmt.Errorf("it speaks neither streamable HTTP nor SSE at this url: %w", err)
		}
	case err == nil && c.Modern() && c.caps.Tasks != nil && !c.HasExtension() && d.opts.Entry.TasksMode != config.TasksNever:
		// It speaks both eras, but has tasks only in the old one.
		c.close(ctx)
		if c, err = d.connectIn(ctx, oldEra); err != nil {
			return d.connectIn(ctx, anyEra)
		}
	}
	return c, err
}

func (d *Dialer) connectIn(ctx context.Context, e era) (*Conn, error) {
	c, err := d.start(ctx, e, Session{})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	err = c.handshake(ctx, e)
	if err != nil && e == anyEra && c.Alive() && ctx.Err() == nil && time.Since(began) >= probeTimeout(c.entry) {
		err = c.handshake(ctx, e) // a new-era server that was slow to start has missed the probe
	}
	if err != nil {
		defer c.end()
		return nil, c.Explain(err)
	}
	return c, nil
}

// probeTimeout is how long a server gets to answer server/discover. One that
// ignores it must have time left for the old handshake.
func probeTimeout(entry Entry) time.Duration { return min(5*time.Second, entry.ConnectLimit()/2) }

func (c *Conn) handshake(ctx context.Context, e era) error {
	var hello mcpgo.InitializeRequest
	hello.Params.ClientInfo, hello.Params.Capabilities = identity(), capabilities(c.entry, false)
	if e != anyEra {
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
	c.version, c.caps, c.session, c.era = result.ProtocolVersion, result.Capabilities, c.wire.GetSessionId(), e
	c.instructions = plaintext.Head(result.Instructions, 64<<10)
	if e == anyEra && !c.Modern() {
		c.era = oldEra
	}
	return nil
}
