//go:build cluster && unix

package cluster

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A link is a proxy to the database. When it is cut, its connections go silent for good,
// and neither end is told, as when a router has forgotten them.
type link struct {
	port int
	// requests counts what has been sent to the database.
	requests atomic.Int64

	mu    sync.Mutex
	down  bool
	cuts  int
	conns []net.Conn
}

func newLink(t testing.TB, database int) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l := &link{port: listener.Addr().(*net.TCPAddr).Port}
	var accepting, carrying sync.WaitGroup
	accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", database))
			if err != nil {
				_ = near.Close()
				continue
			}
			stands := l.add(near, far)
			carrying.Go(func() { carry(far, near, stands, &l.requests) })
			carrying.Go(func() { carry(near, far, stands, new(atomic.Int64)) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		for _, conn := range l.conns {
			_ = conn.Close()
		}
		carrying.Wait()
	})
	return l
}

// add returns what tells whether these connections still carry anything.
func (l *link) add(conns ...net.Conn) (stands func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = append(l.conns, conns...)
	down, cuts := l.down, l.cuts
	return func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return !down && l.cuts == cuts
	}
}

func carry(to io.WriteCloser, from io.Reader, stands func() bool, count *atomic.Int64) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !stands() {
			return
		}
		if err == nil {
			count.Add(1)
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			_ = to.Close()
			return
		}
	}
}

func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = true
	l.cuts++
}

// mend lets new connections through.
func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
}
