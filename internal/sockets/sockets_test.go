package sockets

import (
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/paths"
)

func TestWindowsRefusesWithItsOwnNumber(t *testing.T) {
	for number, want := range map[syscall.Errno]bool{10061: true, 10060: false} { // the second is a timeout
		if got := isRefused(paths.Windows, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", number)}); got != want {
			t.Errorf("error %d is a refusal: %v", number, got)
		}
	}
}
