package config

import (
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay/belay/internal/redact"
)

// checkURL does not quote the address, which may hold a secret.
func checkURL(key, address string) error {
	if address == "" {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%s must be an address that starts with http:// or https://", key)
	}
	redact.URL(address)
	return nil
}

// checkHeaders also trims the values: a token read from a file ends in a newline.
func checkHeaders(headers map[string]string) error {
	redact.Values(headers)
	for name, value := range headers {
		hideVariables(value)
		headers[name] = strings.TrimSpace(value)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(headers[name]) {
			return fmt.Errorf("the header %q has a character that HTTP does not allow in its name or value", name)
		}
	}
	return nil
}
