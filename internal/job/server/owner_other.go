//go:build !linux

package server

import (
	"errors"
	"net/netip"
)

// KnowsUsers is set where the server can tell which user has connected over loopback.
const KnowsUsers = false

func socketOwner(_, _ netip.AddrPort) (uid int, err error) { return 0, errors.ErrUnsupported }
