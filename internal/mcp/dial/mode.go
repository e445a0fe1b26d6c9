package dial

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A handshakeMode is the way in which a handshake is tried.
type handshakeMode string

const (
	probeMode  handshakeMode = ""    // probe for the modern protocol, and fall back to the legacy one
	legacyMode handshakeMode = "old" // send initialize at once
	sseMode    handshakeMode = "sse" // the same, on the SSE transport
)

// modeCacheLife is how long a legacy mode is remembered: servers get upgraded.
const modeCacheLife = 7 * 24 * time.Hour

// A modeCache keeps a server's handshake mode in a file, because probing a legacy server that ignores the
// probe costs the whole timeout. Errors are ignored. The zero value keeps nothing.
type modeCache struct {
	file   string
	remote bool
}

func newModeCache(state string, entry Entry, dir string) modeCache {
	if state == "" || entry.Local != nil {
		return modeCache{}
	}
	sum := sha256.Sum256([]byte(strings.Join(append([]string{entry.URL, dir}, entry.Command...), "\x00")))
	return modeCache{filepath.Join(state, "mcp", "eras", hex.EncodeToString(sum[:12])), entry.URL != ""}
}

func (c modeCache) load() handshakeMode {
	if info, err := os.Stat(c.file); err != nil || time.Since(info.ModTime()) > modeCacheLife {
		return probeMode
	}
	data, _ := os.ReadFile(c.file)
	if mode := handshakeMode(data); mode == legacyMode || mode == sseMode && c.remote {
		return mode
	}
	return probeMode
}

func (c modeCache) store(mode handshakeMode) {
	if c.file != "" && os.MkdirAll(filepath.Dir(c.file), 0o700) == nil {
		_ = os.WriteFile(c.file, []byte(mode), 0o600)
	}
}

func (c modeCache) forget() {
	if c.file != "" {
		_ = os.Remove(c.file)
	}
}
