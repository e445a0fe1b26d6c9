//go:build !linux

package e2e

func landlockABI() int { return -1 }
