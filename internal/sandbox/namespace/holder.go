// Package namespace owns the process that holds a session's user and network namespaces.
//
// A Go program cannot join a user namespace, so commands that are to share a loopback
// are started by one process inside it. That is this same program. It lives while a
// belay is connected to it or any of its descendants does, so the loopback outlasts
// a restart of belay.
package namespace

import (
	"errors"
)

// ProxyPort asks [Client.Listen] for the proxy's listener. The holder keeps that one
// open, so its connections wait while no belay is there.
const ProxyPort = 0

// ErrGone means that the holder has exited.
var ErrGone = errors.New("the sandbox's process has ended")
