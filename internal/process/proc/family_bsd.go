//go:build unix && !linux

package proc

import "syscall"

func tie(*syscall.SysProcAttr) {}

func strays(leader int) (pids []int, alive bool) { return nil, syscall.Kill(-leader, 0) == nil }
