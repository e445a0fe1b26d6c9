// Package namespace runs the server that keeps a session's user and network namespaces alive. It also has
// [CheckPeer], which keeps sandboxed commands off belay's Unix sockets.
//
// A Go program cannot join a user namespace, so commands that share a loopback are started by one process
// inside it: the server, which is this same program. It lives while a belay is connected or any of its
// descendants lives, so the loopback survives a restart of belay.
package namespace

import (
	"errors"
)

// ProxyPort asks [Client.Listen] for the proxy's listener. The server keeps that one open, so connections
// to it wait while no belay is there.
const ProxyPort = 0

// ErrGone means that the server has exited.
var ErrGone = errors.New("the sandbox's process has ended")

// An Overlay is a copy of one of the user's folders. It costs only what commands change in it.
type Overlay struct {
	// Of is the user's folder.
	Of string `json:"of"`
	// Mounted is where the copy is, inside the namespaces. Changes is the folder with what differs.
	Mounted string `json:"mounted"`
	Changes string `json:"changes"`
}
