// Package confine owns the confinement of one command, and the proof that it works.
//
// On Linux that is Landlock, and mount and network namespaces where the system gives
// them to its users. On macOS it is sandbox-exec.
package confine

import (
	"cmp"
	"errors"
	"sync"
)

// Support says what this system can enforce.
type Support struct {
	// Files is set if writes can be confined, and TCP if connections can be refused.
	Files, TCP bool
	// Masks is set if a plan's ReadOnly and Hidden hold, and if a command can be
	// given the proxy and single ports.
	Masks bool
	// Namespaces is set if commands must be started inside those of package holder.
	Namespaces bool
	// Missing says why there is not more.
	Missing error
}

// A Network is what a command can connect to.
type Network string

// The networks.
const (
	// NoNetwork is none at all.
	NoNetwork Network = ""
	// Loopback is that of the session, or without namespaces the plan's Ports.
	Loopback Network = "loopback"
	// AllNetworks confines only files.
	AllNetworks Network = "all"
)

// A Plan says how one command is confined. Its paths are absolute and hold no link.
type Plan struct {
	// Writable are the only folders that the command may change.
	Writable []string `json:"writable"`
	// Masked is set if the next four are to hold, which needs [Support.Masks].
	Masked bool `json:"masked,omitempty"`
	// ReadOnly are exceptions within Writable.
	ReadOnly []string `json:"readOnly,omitempty"`
	// Hidden cannot be read, except for what is Shown below them.
	Hidden []string `json:"hidden,omitempty"`
	Shown  []string `json:"shown,omitempty"`
	// Pinned are folders that cannot be renamed, as that would move a protected path.
	Pinned []string `json:"pinned,omitempty"`

	Network Network `json:"network,omitempty"`
	Ports   []int   `json:"ports,omitempty"`
	// Sockets are the folders whose Unix sockets the command may use.
	Sockets []string `json:"sockets,omitempty"`
}

// Proven returns what the sandbox has been seen to enforce here. The first call tries it out.
var Proven = sync.OnceValue(func() Support {
	var failures error
	for _, claim := range claims() {
		err := prove(claim)
		if err == nil {
			claim.Missing = errors.Join(claim.Missing, failures)
			return claim
		}
		failures = errors.Join(failures, err)
	}
	return Support{Missing: cmp.Or(failures, errNone)}
})

// Offered reports whether the system says that it has a sandbox, which is quick to ask.
func Offered() bool { return len(claims()) > 0 }
