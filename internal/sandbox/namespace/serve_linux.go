package namespace

import (
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/sandbox/confine"
)

// marker is the first argument of a namespace server. The second says whether it has a network namespace.
// Its stdin is its listener.
const marker = "--belay-sandbox-holder"

func init() {
	if len(os.Args) == 3 && os.Args[1] == marker {
		log.Fatal(serve(os.Args[2] == "true")) // its client sees it go
	}
}

// A server is the process inside the namespaces.
type server struct {
	mu       sync.Mutex
	clients  int
	proxy    *os.File
	overlays overlays
	runners  *confine.Group
}

// serve returns only if it fails.
func serve(ownNetwork bool) error {
	listener, err := net.FileListener(os.Stdin)
	if err != nil {
		return err
	}
	// Become the parent of orphans, such as a web server that a command has left behind.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	if ownNetwork {
		if err := confine.RaiseLoopback(); err != nil {
			return err
		}
	}
	s := &server{runners: confine.NewGroup()}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			s.addClients(0)
		}
	}()
	for {
		conn, err := listener.(*net.UnixListener).AcceptUnix()
		if err != nil {
			return err
		}
		s.addClients(1)
		go func() {
			defer s.addClients(-1)
			defer conn.Close()
			if CheckPeer(conn, os.Geteuid()) == nil {
				s.answer(conn)
			}
		}()
	}
}

// addClients changes the number of clients, reaps the children that have ended, and exits if no client or
// child is left.
func (s *server) addClients(change int) {
	s.mu.Lock()
	s.clients += change
	if hasChildren := reap(); !hasChildren && s.clients == 0 {
		os.Exit(0)
	}
	s.mu.Unlock()
}

func reap() (hasChildren bool) {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

func (s *server) answer(conn *net.UnixConn) {
	for {
		r, files, err := receive[request](conn)
		if err != nil {
			closeAll(files)
			return
		}
		var answer reply
		results, err := s.do(r, files, &answer)
		if err != nil {
			answer.Error = err.Error()
		}
		closeAll(files)
		err = send(conn, answer, results...)
		closeAll(results)
		if err != nil {
			return
		}
	}
}

func (s *server) do(r request, files []*os.File, answer *reply) ([]*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Listen != nil:
		listener, err := s.listen(*r.Listen)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		f, err := listener.File()
		if err != nil {
			return nil, err
		}
		return []*os.File{f}, nil
	case len(r.Start) > 0 && len(files) == 2:
		cmd := exec.Command(r.Start[0], r.Start[1:]...)
		cmd.Stdin, cmd.Stdout = files[0], files[1]
		proc.Detach(cmd)
		if err := s.runners.Start(cmd); err != nil {
			return nil, err
		}
		return nil, cmd.Process.Release() // addClients reaps it
	case r.Listeners:
		answer.Listeners = listeners()
	case r.Socket != 0:
		return newSocket(r.Socket)
	case r.Overlay != nil:
		answer.Overlays = s.overlays.provide(*r.Overlay)
	}
	return nil, nil
}

func (s *server) listen(port int) (*net.TCPListener, error) {
	if port == ProxyPort && s.proxy != nil {
		kept, err := net.FileListener(s.proxy)
		if err != nil {
			return nil, err
		}
		return kept.(*net.TCPListener), nil
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err == nil && port == ProxyPort {
		s.proxy, err = listener.File()
	}
	return listener, err
}
