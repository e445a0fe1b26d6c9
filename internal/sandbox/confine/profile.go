// Package confine confines one command to a [Profile], and tests that the confinement works.
//
// On Linux it uses Landlock, with mount and network namespaces where unprivileged users may have them. On
// macOS it uses sandbox-exec.
package confine

import (
	"cmp"
	"errors"
	"sync"

	"github.com/belay/belay/internal/paths"
)

// Support says what this system can enforce.
type Support struct {
	// Files is set if writes can be confined, and TCP if connections can be refused.
	Files, TCP bool
	// Masks is set if paths inside a writable folder can be hidden or read-only, and a command can be
	// limited to the proxy and single ports.
	Masks bool
	// Namespaces is set if commands must be started through package namespace. Only then are a profile's
	// Mounts and Links enforced.
	Namespaces bool
	// Signals is set if a command cannot signal the user's processes.
	Signals bool
	// Missing says why the system cannot enforce more.
	Missing error
}

// A Network is what a command can connect to.
type Network string

// The networks.
const (
	// NoNetwork is none at all.
	NoNetwork Network = ""
	// Loopback is the session's private loopback or, without namespaces, the profile's Ports.
	Loopback Network = "loopback"
	// AllNetworks confines only files.
	AllNetworks Network = "all"
)

// A Profile says how one command is confined. Its paths are absolute and contain no symbolic link.
type Profile struct {
	// Writable are the only folders that the command may change.
	Writable []string `json:"writable"`
	// Hidden cannot be read, except for what is Shown below them. Inside Writable, that needs Masked.
	Hidden []string `json:"hidden,omitempty"`
	Shown  []string `json:"shown,omitempty"`

	// Masked turns on the next five fields, and needs [Support.Masks].
	Masked bool `json:"masked,omitempty"`
	// ReadOnly are exceptions within Writable.
	ReadOnly []string `json:"readOnly,omitempty"`
	// Closed are those hidden folders in which a lookup is refused. In the others it finds nothing, so
	// git would take their files for deleted.
	Closed []string `json:"closed,omitempty"`
	// Pinned are folders that cannot be renamed, as that would move a protected path.
	Pinned []string `json:"pinned,omitempty"`
	// Mounts replace what is at their paths, except for what is Shown below them.
	Mounts []Mount `json:"mounts,omitempty"`
	// Links are made again inside a folder that is hidden or replaced.
	Links []paths.Link `json:"links,omitempty"`

	Network Network `json:"network,omitempty"`
	Ports   []int   `json:"ports,omitempty"`
	// Sockets are the folders whose Unix sockets the command may use.
	Sockets []string `json:"sockets,omitempty"`
	// RunsPS lets macOS's ps run unconfined. It is setuid, and so starts in no sandbox.
	RunsPS bool `json:"runsPS,omitempty"`
}

// A Mount makes the file or folder From appear At another path.
type Mount struct {
	From     string `json:"from"`
	At       string `json:"at"`
	Writable bool   `json:"writable,omitempty"`
}

// Proven returns what the sandbox has been seen to enforce here. The first call runs the self-test.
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

// Offered reports whether the system claims to have a sandbox. Unlike [Proven], it is quick.
func Offered() bool { return len(claims()) > 0 }
