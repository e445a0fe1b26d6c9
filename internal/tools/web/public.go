package web

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// privateRanges are from IANA's registries of special-purpose addresses. The
// standard library's IsPrivate knows only four of them.
var privateRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8",       // this network
		"10.0.0.0/8",      // private
		"100.64.0.0/10",   // carriers' NAT, and many VPNs
		"127.0.0.0/8",     // loopback
		"169.254.0.0/16",  // link-local, with clouds' metadata
		"172.16.0.0/12",   // private
		"192.0.0.0/24",    // protocol assignments
		"192.0.2.0/24",    // documentation
		"192.88.99.0/24",  // 6to4 relays
		"192.168.0.0/16",  // private
		"198.18.0.0/15",   // benchmarks
		"198.51.100.0/24", // documentation
		"203.0.113.0/24",  // documentation
		"224.0.0.0/3",     // multicast, reserved and broadcast
		"::/3",            // all below global unicast: loopback, local NAT64 and more
		"2001::/23",       // protocol assignments, with Teredo
		"2001:db8::/32",   // documentation
		"2002::/16",       // 6to4
		"3fff::/20",       // documentation
		"4000::/2",        // reserved
		"8000::/1",        // unique local, link-local and multicast
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

// isPublic reports whether an address is on the internet.
func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	// On a network with only IPv6, every IPv4 site has such an address.
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsValid() && !slices.ContainsFunc(privateRanges(), func(r netip.Prefix) bool { return r.Contains(ip) })
}

// isPrivateHost reports whether a host is private by its spelling alone.
func isPrivateHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return !isPublic(ip)
	}
	endsIn := func(suffix string) bool { return strings.HasSuffix(host, suffix) }
	return !strings.Contains(host, ".") || slices.ContainsFunc([]string{".localhost", ".local", ".internal", ".home.arpa"}, endsIn)
}
