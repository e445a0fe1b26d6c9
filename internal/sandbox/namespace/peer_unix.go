//go:build linux || darwin || freebsd

package namespace

import (
	"errors"
	"fmt"
	"net"
)

func withSocket[T any](conn *net.UnixConn, get func(fd int) (T, error)) (value T, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return value, err
	}
	failed := raw.Control(func(fd uintptr) { value, err = get(int(fd)) })
	return value, errors.Join(failed, err)
}

func otherUser(uid uint32) error { return fmt.Errorf("user %d is another one", uid) }
