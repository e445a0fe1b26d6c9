package dial

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	osvTimeout   = 3 * time.Second
	osvCacheLife = 24 * time.Hour
)

// An osvChecker checks packages against OSV's malware advisories, and caches the answers in a folder.
type osvChecker struct{ URL, Cache string }

// Advisories returns the IDs of the advisories that call the package malware.
func (c osvChecker) Advisories(ctx context.Context, p registryPackage) ([]string, error) {
	type name struct {
		Name      string `json:"name"`
		Ecosystem string `json:"ecosystem"`
	}
	query, _ := json.Marshal(struct { // strings cannot fail
		Package name   `json:"package"`
		Version string `json:"version,omitempty"`
	}{name{p.Name, p.Ecosystem}, p.Version})
	sum := sha256.Sum256(append([]byte(c.URL), query...))
	cached := filepath.Join(c.Cache, hex.EncodeToString(sum[:12]))
	known, readErr := os.ReadFile(cached)
	if info, err := os.Stat(cached); err == nil && readErr == nil && time.Since(info.ModTime()) < osvCacheLife {
		return strings.Fields(string(known)), nil
	}
	ids, err := c.ask(ctx, query)
	if err != nil && len(known) > 0 {
		return strings.Fields(string(known)), nil // a package known as malware stays so during an outage
	}
	if err == nil && os.MkdirAll(c.Cache, 0o700) == nil {
		_ = os.WriteFile(cached, []byte(strings.Join(ids, " ")), 0o600) // then it is asked again
	}
	return ids, err
}

func (c osvChecker) ask(ctx context.Context, query []byte) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, osvTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", c.URL, reply.Status)
	}
	var found struct {
		Vulns []struct{ ID, Withdrawn string }
	}
	if err := json.NewDecoder(io.LimitReader(reply.Body, 16<<20)).Decode(&found); err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", c.URL, err)
	}
	var ids []string
	for _, v := range found.Vulns {
		if strings.HasPrefix(v.ID, "MAL-") && v.Withdrawn == "" && !slices.Contains(ids, v.ID) {
			ids = append(ids, v.ID)
		}
	}
	return ids, nil
}
