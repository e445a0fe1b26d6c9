package namespace

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A request is one packet to the server. A server may be of an earlier release, so fields are only ever
// added.
type request struct {
	// Start is a program and its arguments. Its stdin and stdout come with the packet.
	Start []string `json:"start,omitempty"`
	// Listen is a port on the private loopback. The listener comes with the reply.
	Listen *int `json:"listen,omitempty"`
	// Overlay asks for copies of folders. The reply has their Overlays.
	Overlay *overlayRequest `json:"overlay,omitempty"`
	// Listeners asks what listens on the private loopback.
	Listeners bool `json:"listeners,omitempty"`
	// Socket is an address family. A new TCP socket of it comes with the reply.
	Socket int `json:"socket,omitempty"`
}

type reply struct {
	Error     string     `json:"error,omitempty"`
	Overlays  []Overlay  `json:"overlays,omitempty"`
	Listeners []Listener `json:"listeners,omitempty"`
}

const maxPacket = 64 << 10

func send[M any](conn *net.UnixConn, message M, files ...*os.File) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	fds := make([]int, len(files))
	for i, f := range files {
		raw, err := f.SyscallConn() // not Fd, which would make a listener block
		if err != nil {
			return err
		}
		if err := raw.Control(func(fd uintptr) { fds[i] = int(fd) }); err != nil {
			return err
		}
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_, _, err = conn.WriteMsgUnix(data, rights, nil)
	runtime.KeepAlive(files)
	return err
}

func receive[M any](conn *net.UnixConn) (message M, files []*os.File, err error) {
	const mostFiles, fdSize = 2, 4
	data, control := make([]byte, maxPacket), make([]byte, unix.CmsgSpace(mostFiles*fdSize))
	n, controlSize, _, _, err := conn.ReadMsgUnix(data, control)
	if err != nil {
		return message, nil, err
	}
	parts, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part) // then it holds none
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "passed"))
		}
	}
	return message, files, errors.Join(err, json.Unmarshal(data[:n], &message))
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
