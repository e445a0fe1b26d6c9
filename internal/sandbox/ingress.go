package sandbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/belay/belay/internal/sandbox/namespace"
	"github.com/belay/belay/internal/sandbox/proxy"
)

// A Server is a running command whose ports open on the user's loopback too.
type Server struct {
	// Processes returns the IDs of the command's processes.
	Processes func() []int
	// Blocked is told once of a port that cannot be opened there, and again, with nil, if it opens after all.
	Blocked func(port int, why error)
}

const (
	// The kernel tells no one of a new listener, so belay looks at this interval.
	portInterval = 200 * time.Millisecond
	// ownerInterval is how often belay looks again for the owner of a socket that was no server's.
	ownerInterval = 3 * time.Second
	// maxPublished bounds the ports that one command takes from the user.
	maxPublished = 64
)

// An ingress is how connections reach one command from the user's loopback.
type ingress struct {
	Server
	mu sync.Mutex
	// owned says of each listening socket whether it is the command's, as of checked.
	owned   map[uint64]bool
	checked time.Time
	ports   map[int]*publishedPort
	closed  bool
}

// A publishedPort has no forwards while the port is blocked.
type publishedPort struct {
	forwards []*proxy.Forward
	blocked  bool
	target   atomic.Pointer[target]
}

// A target is where a published port leads.
type target struct {
	client    *namespace.Client
	listeners []namespace.Listener
}

// Publish forwards each port that a command listens on from the same port of the user's loopback, until stop is called.
func (s *Session) Publish(server Server) (stop func()) {
	in := &ingress{Server: server, ports: map[int]*publishedPort{}}
	s.ingresses.Store(in, true)
	stopped := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		ticker := time.NewTicker(portInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				in.sync(s)
			case <-stopped:
				return
			}
		}
	})
	return func() {
		s.ingresses.Delete(in)
		close(stopped)
		polling.Wait()
		in.close()
	}
}

// SyncPorts does at once what [Session.Publish] would do soon, so that a port is open before anyone reads that it is.
func (s *Session) SyncPorts() {
	for in := range s.ingresses.Range {
		in.(*ingress).sync(s)
	}
}

func (in *ingress) sync(s *Session) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return
	}
	client, all := s.listeners()
	wanted := map[int][]namespace.Listener{}
	for _, l := range in.ownedAmong(all) {
		wanted[int(l.Address.Port())] = append(wanted[int(l.Address.Port())], l)
	}
	for port, p := range in.ports {
		if wanted[port] == nil {
			p.close()
			delete(in.ports, port)
		}
	}
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		if in.ports[port] == nil && len(in.ports) < maxPublished {
			in.ports[port] = new(publishedPort)
		}
		p := in.ports[port]
		if p == nil {
			break
		}
		p.target.Store(&target{client, wanted[port]})
		if err := p.open(port); p.blocked != (err != nil) {
			p.blocked = err != nil
			in.Blocked(port, err)
		}
	}
}

// ownedAmong returns the command's own listeners. A test that runs beside it keeps its ports to itself.
func (in *ingress) ownedAmong(all []namespace.Listener) []namespace.Listener {
	if slices.ContainsFunc(all, func(l namespace.Listener) bool {
		owned, known := in.owned[l.Inode]
		return !known || !owned && time.Since(in.checked) > ownerInterval
	}) {
		open, before := namespace.SocketsOf(in.Processes()), in.owned
		in.owned, in.checked = map[uint64]bool{}, time.Now()
		for _, l := range all {
			in.owned[l.Inode] = open[l.Inode] || before[l.Inode]
		}
	}
	return slices.DeleteFunc(all, func(l namespace.Listener) bool { return !in.owned[l.Inode] })
}

func (in *ingress) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	for _, p := range in.ports {
		p.close()
	}
}

// open takes both of localhost's addresses or neither, since a browser may choose either.
func (p *publishedPort) open(port int) error {
	if p.forwards != nil {
		return nil
	}
	v4, err := listenAt(ipv4Loopback, port)
	if err != nil {
		return err
	}
	listeners := []net.Listener{v4}
	// Any other failure means that this machine has no IPv6.
	if v6, err := listenAt(netip.IPv6Loopback(), port); errors.Is(err, syscall.EADDRINUSE) {
		return errors.Join(err, v4.Close())
	} else if err == nil {
		listeners = append(listeners, v6)
	}
	for _, listener := range listeners {
		p.forwards = append(p.forwards, proxy.ForwardWith(listener, func(ctx context.Context) (net.Conn, error) {
			to := p.target.Load()
			return dialAny(ctx, to.client, to.listeners, port)
		}))
	}
	return nil
}

func listenAt(ip netip.Addr, port int) (net.Listener, error) {
	return net.Listen("tcp", netip.AddrPortFrom(ip, uint16(port)).String())
}

func (p *publishedPort) close() {
	for _, forward := range p.forwards {
		forward.Close()
	}
}
