package namespace

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Listeners returns the TCP sockets that listen on the private loopback. A server of an
// earlier release reports none.
func (c *Client) Listeners() ([]Listener, error) {
	answer, _, err := c.call(request{Listeners: true})
	return answer.Listeners, err
}

// maxListeners keeps a reply within one packet.
const maxListeners = 512

// listeners runs in the server, whose network namespace is the one that /proc shows it.
func listeners() (found []Listener) {
	const listening = "0A"
	for _, table := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		file, err := os.Open(table)
		if err != nil { // the kernel has no IPv6
			continue
		}
		lines := bufio.NewScanner(file)
		lines.Scan() // the heading
		for lines.Scan() && len(found) < maxListeners {
			fields := strings.Fields(lines.Text())
			if len(fields) < 10 || fields[3] != listening {
				continue
			}
			at, ok := parseAddress(fields[1])
			if inode, err := strconv.ParseUint(fields[9], 10, 64); ok && err == nil {
				found = append(found, Listener{Address: at, Inode: inode})
			}
		}
		_ = file.Close()
	}
	return found
}

// parseAddress reads the kernel's form, in which each four bytes of the address are a number of this machine.
func parseAddress(text string) (netip.AddrPort, bool) {
	host, portText, _ := strings.Cut(text, ":")
	raw, hostErr := hex.DecodeString(host)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, ok := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), ok && hostErr == nil && portErr == nil
}

// newSocket runs in the server. A socket stays in the namespace that it was made in, whoever connects it.
func newSocket(family int) ([]*os.File, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, nil
}

// Dial connects to an address of the private loopback.
func (c *Client) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16()})
	if to.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
	}
	_, files, err := c.call(request{Socket: family})
	defer closeAll(files)
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, errors.New("the sandbox's process has sent no socket")
	}
	if err := connect(ctx, files[0], address); err != nil {
		return nil, fmt.Errorf("connect to %s in the sandbox: %w", to, err)
	}
	return net.FileConn(files[0])
}

// connect waits only if the listener's queue is full.
func connect(ctx context.Context, socket *os.File, to unix.Sockaddr) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(time.Now()) })()
	waitErr := raw.Write(func(fd uintptr) (done bool) {
		if err = unix.Connect(int(fd), to); errors.Is(err, unix.EISCONN) {
			err = nil
		}
		return !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) && !errors.Is(err, unix.EINTR)
	})
	if waitErr != nil {
		return waitErr
	}
	return err
}
