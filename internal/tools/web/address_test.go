package web

import (
	"net/netip"
	"strings"
	"testing"
)

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 198.20.0.1 223.255.255.255 ::ffff:8.8.8.8 2606:4700::1 64:ff9b::808:808",
		false: `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255
			:: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2002:a00:1:: fc00::1 fe80::1%eth0 fec0::1 ff02::1`,
	} {
		for _, address := range strings.Fields(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}

func TestHostHasOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		"HTTPS://Docs.Example./a#b":  "docs.example:443",
		"http://docs.example:0080":   "docs.example:80",
		"http://bücher.example":      "xn--bcher-kva.example:80",
		"http://[::ffff:127.0.0.1]/": "127.0.0.1:80",
		"http://[0:0::1]:8080/":      "[::1]:8080",

		"http://127.1/":               "usual form",
		"http://0x7f000001/":          "usual form",
		"http://a.example@b.example/": "user name",
		"http://a.example:99999/":     "port",
		"docs.example/a":              "must start with",
		"http://a b/":                 "not valid",

		"http://a.example/" + strings.Repeat("x", maxURL): "limit of 8 KiB",
	} {
		u, err := parseURL(address)
		if err != nil {
			contains(t, err.Error(), want)
		} else if got := hostAndPort(u); got != want {
			t.Errorf("%.40s is %s, want %s", address, got, want)
		}
	}
}
