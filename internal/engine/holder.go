package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/sandbox/namespace"
)

// SocketCheck is how often a host looks whether its socket is still there.
const SocketCheck = time.Second

// DialHolder connects to the other host that holds a session, and returns what the lock says of that.
// The connection is nil if there is none: if no process holds it, or this one, or one that is no host or is exiting.
func (reg *Registry) DialHolder(ctx context.Context, id string) (*net.UnixConn, store.Holder, error) {
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, store.Holder{}, err
	}
	for deadline := time.Now().Add(3 * SocketCheck); ; {
		holder, isHeld := db.Holder(id)
		if !isHeld || holder.Socket == "" || holder.Socket == reg.store.currentSocket() {
			return nil, holder, nil
		}
		conn, err := dialHost(holder.Socket)
		switch {
		case err == nil:
			return conn, holder, nil
		case holder.Leaving || !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline):
			return nil, holder, nil // whoever tries to take the session waits for it, or is told who has it
		case !lifetime.Sleep(ctx, storePoll): // its socket was removed, and it makes another
			return nil, holder, ctx.Err()
		}
	}
}

// dialHost refuses another user's socket. Once a host's folder has been removed, anyone can take its name.
func dialHost(socket string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	if err := namespace.CheckPeerUser(conn, os.Getuid()); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not the socket of your host: %w", socket, fs.ErrNotExist), conn.Close())
	}
	return conn, nil
}

// MoveSocket tells other processes that this host now listens on another socket.
func (reg *Registry) MoveSocket(socket string) { reg.store.setSocket(socket) }
