package namespace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/sandbox/confine"
)

// A Client is a connection to a namespace server. It is safe for concurrent use.
type Client struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

// address returns an abstract socket, which leaves no file. It is in belay's network namespace, where
// sandboxed commands cannot reach it.
func address(key string, ownNetwork bool) *net.UnixAddr {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %t %s", os.Geteuid(), ownNetwork, key))
	return &net.UnixAddr{Net: "unixpacket", Name: "@belay-sandbox-" + hex.EncodeToString(sum[:16])}
}

// Join connects to the server with this key. It fails with [ErrGone] if there is none.
func Join(key string, ownNetwork bool) (*Client, error) {
	at := address(key, ownNetwork)
	conn, err := net.DialUnix(at.Net, nil, at)
	if err != nil {
		return nil, ErrGone
	}
	return greet(conn)
}

func greet(conn *net.UnixConn) (*Client, error) {
	if err := CheckPeerUser(conn, os.Geteuid()); err != nil {
		return nil, errors.Join(fmt.Errorf("the sandbox's socket is taken: %w", err), conn.Close())
	}
	c := &Client{conn: conn}
	if _, _, err := c.call(request{}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

// Open is [Join], and starts a server if there is none.
func Open(key string, ownNetwork bool) (c *Client, err error) {
	const tries = 3 // one may be just exiting
	for range tries {
		if c, err = Join(key, ownNetwork); errors.Is(err, ErrGone) {
			c, err = start(address(key, ownNetwork), ownNetwork)
		}
		if err == nil {
			break
		}
	}
	return c, err
}

func start(at *net.UnixAddr, ownNetwork bool) (*Client, error) {
	listener, err := net.ListenUnix(at.Net, at)
	if err != nil {
		return nil, err
	}
	conn, err := net.DialUnix(at.Net, nil, at) // first, so that the server never starts without a client
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := errors.Join(launch(listener, ownNetwork), listener.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox's process: %w", err), conn.Close())
	}
	return greet(conn)
}

func launch(listener *net.UnixListener, ownNetwork bool) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	cmd := exec.Command(launcher.Self(), launcher.Marker, marker, strconv.FormatBool(ownNetwork))
	cmd.Stdin, cmd.Env, cmd.Dir = socket, redact.Environ(), "/"
	proc.Detach(cmd)
	confine.Isolate(cmd, ownNetwork)
	return cmd.Run()
}

// callTimeout is how long the server gets to answer.
const callTimeout = 30 * time.Second

func (c *Client) call(r request, files ...*os.File) (reply, []*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := errors.Join(c.conn.SetDeadline(time.Now().Add(callTimeout)), send(c.conn, r, files...))
	if err != nil {
		return reply{}, nil, fmt.Errorf("%w: %w", ErrGone, err)
	}
	answer, results, err := receive[reply](c.conn)
	if err != nil {
		return reply{}, nil, fmt.Errorf("%w: %w", ErrGone, errors.Join(err, c.conn.Close()))
	}
	if answer.Error != "" {
		return reply{}, nil, errors.New(answer.Error)
	}
	return answer, results, nil
}

// Start starts a program inside the namespaces, with the capabilities to confine a command.
func (c *Client) Start(argv []string, stdin, stdout *os.File) error {
	_, _, err := c.call(request{Start: argv}, stdin, stdout)
	return err
}

// Listen returns a listener on the private loopback.
func (c *Client) Listen(port int) (net.Listener, error) {
	_, files, err := c.call(request{Listen: &port})
	defer closeAll(files)
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, errors.New("the sandbox's process has sent no listener")
	}
	return net.FileListener(files[0])
}

// Overlay returns a copy of each folder that can have one. Their changes are kept below store, for a later
// server too.
func (c *Client) Overlay(store string, folders []string) ([]Overlay, error) {
	answer, _, err := c.call(request{Overlay: &overlayRequest{Store: store, Folders: folders}})
	return answer.Overlays, err
}

// Alive reports whether the server answers.
func (c *Client) Alive() bool {
	_, _, err := c.call(request{})
	return err == nil
}

// Close lets the server exit once its commands have.
func (c *Client) Close() { _ = c.conn.Close() }
