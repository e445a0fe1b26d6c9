package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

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
	stored, err := os.ReadFile(*path)
	if errors.Is(err, os.ErrNotExist) {
		_ = createOnce(*path, fresh) // another process may have been faster
		stored, err = os.ReadFile(*path)
	}
	if err != nil || len(stored) < len(fresh) {
		return fresh
	}
	return stored
})

// createOnce makes a private file that appears whole, and never replaces one.
func createOnce(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Link(temp.Name(), path)
	}
	return errors.Join(err, os.Remove(temp.Name()))
}
