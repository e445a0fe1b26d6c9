//go:build !linux

package confine

import (
	"os/exec"
)

// Isolate does nothing, as only Linux has namespaces.
func Isolate(*exec.Cmd, bool) {}

// RaiseLoopback does nothing either.
func RaiseLoopback() error { return nil }
