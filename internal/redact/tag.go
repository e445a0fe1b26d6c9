package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/plaintext"
)

var notInLabel = plaintext.LazyRegexp(`[^\w-]`)

// maskFor returns a mask such as [redacted:API_KEY.3fa9c1]. Its tag comes from the value, so the mask means that value
// in every process. The tag also depends on a private key, so whoever has only the mask cannot test guesses against it.
func maskFor(name, value string) string {
	const tagBytes = 3
	mac := hmac.New(sha256.New, tagKey())
	mac.Write([]byte(value))
	return maskStart + notInLabel().ReplaceAllString(name, "_") + "." + hex.EncodeToString(mac.Sum(nil)[:tagBytes]) + "]"
}

var tagKeyFile atomic.Pointer[string]

// KeepTagKeyIn names the file with the key of the masks' tags, which is read or made when the first mask is needed.
// Only the first call in a process counts.
func KeepTagKeyIn(path string) { tagKeyFile.CompareAndSwap(nil, &path) }

// tagKey falls back to a key of this process alone. A later process then refuses these masks, and never mistakes them.
var tagKey = sync.OnceValue(func() []byte {
	fresh := []byte(rand.Text())
	path := tagKeyFile.Load()
	if path == nil {
		return fresh
	}
	stored, err := atomicfile.ReadOrCreate(*path, fresh)
	if err != nil || len(stored) < len(fresh) {
		return fresh
	}
	return stored
})
