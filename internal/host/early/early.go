// Package early starts a host while `belay acp` is still loading, so that an editor does
// not wait for the two in turn.
//
// It imports next to nothing, so that its init comes before those of the large
// libraries. It can therefore only guess that a host is wanted. One that it does not
// start is started later, and one that gets no client exits.
package early

import "os"

// A Host is a launcher that has been started, with the host's stdout and stderr.
type Host struct {
	Launcher       *os.Process
	Stdout, Stderr *os.File
}

// Started is nil unless this process has started a host with its own flags.
var Started *Host
