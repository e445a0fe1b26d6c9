package dial

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// An era is the way in which a handshake is tried.
type era string

const (
	anyEra era = ""    // the newest, falling back to the old handshake
	oldEra era = "old" // initialize at once
	sseEra era = "sse" // the same, on the transport before streamable HTTP
)

// eraLife is how long an old era is remembered: servers get upgraded.
const eraLife = 7 * 24 * time.Hour

// An eraCache keeps a server's era in a file, because an old server that ignores
// the probe costs its whole timeout. Errors are ignored. The zero value keeps nothing.
type eraCache struct {
	file   string
	remote bool
}

func newEraCache(state string, entry Entry, dir string) eraCache {
	if state == "" || entry.Local != nil {
		return eraCache{}
	}
	sum := sha256.Sum256([]byte(strings.Join(append([]string{entry.URL, dir}, entry.Command...), "\x00")))
	return eraCache{filepath.Join(state, "mcp", "eras", hex.EncodeToString(sum[:12])), entry.URL != ""}
}

func (c eraCache) load() era {
	if info, err := os.Stat(c.file); err != nil || time.Since(info.ModTime()) > eraLife {
		return anyEra
	}
	data, _ := os.ReadFile(c.file)
	if e := era(data); e == oldEra || e == sseEra && c.remote {
		return e
	}
	return anyEra
}

func (c eraCache) store(e era) {
	if c.file != "" && os.MkdirAll(filepath.Dir(c.file), 0o700) == nil {
		_ = os.WriteFile(c.file, []byte(e), 0o600)
	}
}

func (c eraCache) forget() {
	if c.file != "" {
		_ = os.Remove(c.file)
	}
}
