//go:build !linux

package sandbox

import "errors"

// Supported reports that nothing can be enforced here.
func Supported() Support { return Support{} }

// Run refuses: a command that was meant to be confined must not run free.
func Run([]string, func() error) error { return errors.New("this system has no sandbox") }
