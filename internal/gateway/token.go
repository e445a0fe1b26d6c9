package gateway

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
)

const (
	// TokenVariable names the token, in place of the file.
	TokenVariable = "BELAY_TOKEN"

	minToken, maxToken = 16, 1024
)

// LoadToken returns the token, and where it is from: the variable, or else a file in the state folder,
// which is made on first use.
func LoadToken(state string) (token, source string, err error) {
	token, isSet := os.LookupEnv(TokenVariable)
	source = TokenVariable
	if !isSet {
		source = filepath.Join(state, "serve.token")
		if token, err = readToken(source); err != nil {
			return "", "", err
		}
	}
	token = strings.Trim(token, " \t\r\n\uFEFF")
	switch {
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", "", fault.Invalid("the token in %s must be one word of plain ASCII", source)
	case len(token) < minToken || len(token) > maxToken:
		return "", "", fault.Invalid("the token in %s has %d characters, and needs from %d to %d; without it, belay makes one", source, len(token), minToken, maxToken)
	}
	return token, source, nil
}

// FitsBrowsers reports whether a token can be part of a subprotocol's name.
func FitsBrowsers(token string) bool { return httpguts.ValidHeaderFieldName(token) }

func readToken(path string) (string, error) {
	data, err := atomicfile.ReadOrCreate(path, []byte(rand.Text()+"\n"))
	if err != nil {
		return "", fmt.Errorf("keep a token: %w", err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fault.Invalid("other users can read the token in %s; delete the file to get a new one, or `chmod 600` it", path)
	}
	return string(data), nil
}
