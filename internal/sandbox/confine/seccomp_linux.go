package confine

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// architecture is how seccomp names this program's system calls. It is zero where belay has no filter.
var architecture = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]

var canFilterCalls = architecture != 0

// These are offsets in the kernel's struct seccomp_data.
const (
	callNumber    = 0
	callArch      = 4
	firstArgument = 16
)

// refuseSockets keeps the calling thread from making sockets. Without a network namespace, Landlock alone
// would leave UDP open, and before ABI 9 also the user's Unix sockets.
func refuseSockets() error {
	if !canFilterCalls {
		return nil
	}
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// jump skips the next instruction, unless the test has this result.
	jump := func(test uint16, value uint32, result bool) unix.SockFilter {
		if result {
			return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: 1}
		}
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: 1}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	refuse := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}
	const firstX32Call = 0x40000000
	filter := []unix.SockFilter{
		load(callArch),
		jump(unix.BPF_JEQ, architecture, false), refuse, // other architectures number the calls differently
		load(callNumber),
		jump(unix.BPF_JGE, firstX32Call, true), refuse,
		jump(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, true), refuse, // a ring can make sockets too
		jump(unix.BPF_JEQ, unix.SYS_SOCKET, false), allow,
		load(firstArgument),
		jump(unix.BPF_JEQ, unix.AF_NETLINK, true), allow, // it lists the network interfaces
	}
	if abi() >= abiSockets {
		filter = append(filter, jump(unix.BPF_JEQ, unix.AF_UNIX, true), allow)
	}
	filter = append(filter, refuse)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("filter system calls: %w", errno)
	}
	return nil
}
