// Package peer owns the check of who is at the other end of a Unix socket.
package peer
