package proxy

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Forward carries each connection of a listener to one address.
type Forward struct {
	listener net.Listener
	stop     context.CancelFunc
}

// ForwardTo forwards until it is closed.
func ForwardTo(listener net.Listener, address string) *Forward {
	return ForwardWith(listener, func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) })
}

// ForwardWith is [ForwardTo] for an address that only dial can reach.
func ForwardWith(listener net.Listener, dial func(context.Context) (net.Conn, error)) *Forward {
	life, stop := context.WithCancel(context.Background())
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(life, near, dial)
		}
	}()
	return &Forward{listener, stop}
}

// Close ends the forward and its connections.
func (f *Forward) Close() {
	f.stop()
	_ = f.listener.Close()
}

func carry(ctx context.Context, near net.Conn, dial func(context.Context) (net.Conn, error)) {
	defer near.Close()
	far, err := dial(ctx)
	if err != nil {
		return
	}
	defer far.Close()
	join(ctx, near, far)
}

// join copies both ways until both have ended, or ctx has.
func join(ctx context.Context, a, b net.Conn) {
	defer context.AfterFunc(ctx, func() { _, _ = a.Close(), b.Close() })()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(*net.TCPConn); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			_ = to.Close()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pass(a, b) })
	pass(b, a)
	back.Wait()
}
