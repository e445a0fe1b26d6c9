package web

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

const maxURL = 8 << 10

var errNotWeb = errors.New("the url must start with http:// or https:// and name a host")

// parseURL returns a URL whose host is in the canonical form that rules are matched against.
func parseURL(text string) (*url.URL, error) {
	return resolveURL(&url.URL{}, strings.TrimSpace(text))
}

// resolveURL is parseURL for an address that may be relative to base.
func resolveURL(base *url.URL, text string) (*url.URL, error) {
	if len(text) > maxURL {
		return nil, fmt.Errorf("the url is longer than the limit of %d KiB", maxURL>>10)
	}
	u, err := base.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the url is not valid: %w", errors.Unwrap(err))
	case u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errNotWeb
	case u.User != nil: // a user name can also make one host look like another
		return nil, errors.New("the url has a user name or a password, which fetch does not send; leave it out")
	}
	host, err := canonicalHost(u.Hostname())
	if err != nil {
		return nil, err
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return nil, errors.New("the url's port must be a number up to 65535")
		}
		host += ":" + strconv.FormatUint(port, 10)
	}
	u.Host, u.Fragment, u.RawFragment = host, "", ""
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// canonicalHost returns a host as a URL has it, so an IPv6 address is in brackets.
func canonicalHost(host string) (string, error) {
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return "", fmt.Errorf("the url's host is not a valid name: %w", err)
		}
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap().WithZone("")
		if ip.Is6() {
			return "[" + ip.String() + "]", nil
		}
		return ip.String(), nil
	}
	// Resolvers and proxies read 127.1 and 0x7f000001 as addresses, and no rule would name them.
	last := host[strings.LastIndexByte(host, '.')+1:]
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") || strings.Contains(host, ":") {
		return "", errors.New("the url's host must be a name, or an IP address in its usual form")
	}
	return host, nil
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func hostAndPort(u *url.URL) string { return net.JoinHostPort(u.Hostname(), portOf(u)) }

// sameHost counts another port as another host, but for the step from HTTP to HTTPS.
func sameHost(from, to *url.URL) bool {
	upgrade := portOf(from) == "80" && portOf(to) == "443"
	return from.Hostname() == to.Hostname() && (portOf(from) == portOf(to) || upgrade)
}
