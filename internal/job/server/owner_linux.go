package server

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// KnowsUsers is set where the server can tell which user has connected over loopback.
const KnowsUsers = true

// These are the structures of sock_diag(7). Ports and addresses are in network order.
type (
	socketID struct {
		Port, PeerPort       [2]byte
		Address, PeerAddress [16]byte
		Interface            uint32
		Cookie               [2]uint32
	}
	socketQuery struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	socketAnswer struct {
		Header                                unix.NlMsghdr
		Family, State, Timer, Retransmits     uint8
		ID                                    socketID
		Expires, Unread, Unsent, Owner, Inode uint32
	}
)

var errSocketClosed = errors.New("the client has closed its socket")

// socketOwner asks the kernel which user holds the client's end of a TCP connection.
func socketOwner(client, server netip.AddrPort) (uid int, err error) {
	const all = ^uint32(0)
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all, ID: socketID{Cookie: [2]uint32{all, all}}}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if client.Addr().Unmap().Is4() {
		query.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(query.ID.Port[:], client.Port())
	binary.BigEndian.PutUint16(query.ID.PeerPort[:], server.Port())
	copy(query.ID.Address[:], client.Addr().Unmap().AsSlice())
	copy(query.ID.PeerAddress[:], server.Addr().Unmap().AsSlice())

	answer, err := askKernel(query)
	// A closed socket has no inode, and is said to be root's.
	// Without the connection, the kernel answers with any listener on its port.
	if err == nil && (answer.Inode == 0 || answer.ID.PeerPort != query.ID.PeerPort) {
		err = errSocketClosed
	}
	return int(answer.Owner), err
}

func askKernel(query socketQuery) (answer socketAnswer, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, err
	}
	defer unix.Close(fd)
	request, _ := binary.Append(nil, binary.NativeEndian, query) // its size is fixed
	if err := unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return answer, err
	}
	reply := make([]byte, 4096)
	if _, _, err := unix.Recvfrom(fd, reply, unix.MSG_DONTWAIT); err != nil { // the kernel has answered within Sendto
		return answer, err
	}
	if _, err := binary.Decode(reply, binary.NativeEndian, &answer); err != nil {
		return answer, err
	}
	if answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return answer, syscall.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.SizeofNlMsghdr:])))
	}
	return answer, nil
}
