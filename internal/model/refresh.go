package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
)

const (
	catwalkURL        = "https://catwalk.charm.land"
	refreshTimeout    = 30 * time.Second
	maxCatalogueBytes = 16 << 20
	maxListings       = 1000
)

// A fetched is one provider's part of a downloaded catalogue. Each has a file of its own, so that a launch
// reads only those in use. It has no address or header, so the catalogue's server cannot influence where a
// key is sent.
type fetched struct {
	// Embedded is the version of catwalk in the belay that fetched it.
	Embedded string          `json:"embedded"`
	Models   []catwalk.Model `json:"models"`
}

// listingName matches valid names, and so also prevents path traversal.
var listingName = pattern(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

// Refresh fetches the catalogue into the state folder, and counts its models.
func Refresh(ctx context.Context, s config.Settings) (count int, err error) {
	providers, err := fetchCatalogue(ctx)
	if err != nil {
		return 0, fmt.Errorf("fetch the catalogue: %w; the one in use stays", err)
	}
	defer listings.Clear()
	for _, p := range providers {
		models := slices.DeleteFunc(p.Models, isDamaged)
		if len(models) == 0 || !listingName().MatchString(string(p.ID)) {
			continue
		}
		if err := (fetched{catwalkVersion(), models}).write(s.CatalogueDir, string(p.ID)); err != nil {
			return 0, fmt.Errorf("keep the catalogue: %w", err)
		}
		count += len(models)
	}
	if count == 0 {
		return 0, errors.New("the fetched catalogue has no usable models; the one in use stays")
	}
	return count, nil
}

// fetchCatalogue does not use catwalk's client, which reads a response of any size.
func fetchCatalogue(ctx context.Context) (providers []catwalk.Provider, err error) {
	address := strings.TrimRight(cmp.Or(os.Getenv("CATWALK_URL"), catwalkURL), "/") + "/v2/providers"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: refreshTimeout}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", req.URL.Redacted(), resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxCatalogueBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxCatalogueBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxCatalogueBytes>>20)
	case json.Unmarshal(data, &providers) != nil:
		return nil, fmt.Errorf("the answer of %s is not a list of providers", req.URL.Redacted())
	case len(providers) > maxListings:
		return nil, fmt.Errorf("it has more than %d providers", maxListings)
	}
	return providers, nil
}

func isDamaged(m catwalk.Model) bool {
	return m.ID == "" || m.ContextWindow <= 0 || m.DefaultMaxTokens < 0 ||
		min(m.CostPer1MIn, m.CostPer1MOut, m.CostPer1MInCached, m.CostPer1MOutCached) < 0
}

func (f fetched) write(dir, name string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return atomicfile.WriteJSON(filepath.Join(dir, name+".json"), f)
}

// readFetched returns no models if the file is missing or damaged.
func readFetched(dir, name string) (f fetched) {
	if dir == "" || !listingName().MatchString(name) {
		return fetched{}
	}
	path := filepath.Join(dir, name+".json")
	data, err := paths.ReadRegular(path, maxCatalogueBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return fetched{}
	}
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err != nil {
		slog.Warn("a fetched catalogue is left out", "path", path, "error", err)
		return fetched{}
	}
	return f
}

// over adds the fetched models to the embedded ones, and never removes one. A file that an earlier belay
// fetched may be older than the embedded catalogue, so it replaces nothing.
func (f fetched) over(embedded listing) listing {
	if len(f.Models) == 0 {
		return embedded
	}
	current := f.Embedded == catwalkVersion()
	merged := listing{}
	maps.Copy(merged, embedded)
	for _, m := range f.Models {
		old, known := embedded[m.ID]
		saysLess := hasPrice(old) && !hasPrice(m) || old.CanReason && !m.CanReason
		if !isDamaged(m) && (!known || current && !saysLess) {
			merged[m.ID] = m
		}
	}
	return merged
}

func catwalkVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "charm.land/catwalk" {
				return module.Version
			}
		}
	}
	return ""
}
