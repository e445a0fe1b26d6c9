package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/belay/belay/internal/config"
)

// A listing is one provider's part of the catalogue, by the models' ids.
type listing map[string]catwalk.Model

// embeddedCatalogue takes some milliseconds to parse, so it is parsed only for a model that it may list.
var embeddedCatalogue = sync.OnceValue(func() map[string]listing {
	all := map[string]listing{}
	for _, p := range embedded.GetAll() {
		all[string(p.ID)] = listing{}
		for _, m := range p.Models {
			all[string(p.ID)][m.ID] = m
		}
	}
	return all
})

// listings holds each listing that has been read, by its listingKey.
var listings sync.Map

type listingKey struct{ dir, name string }

// listing returns the embedded listing of that name, with what [Refresh] has added.
func (p *provider) listing(name string) listing {
	key := listingKey{p.catalogueDir, name}
	if cached, ok := listings.Load(key); ok {
		return cached.(listing)
	}
	merged := readFetched(p.catalogueDir, name).over(embeddedCatalogue()[name])
	listings.Store(key, merged)
	return merged
}

// ownListing returns the provider's listing that would have this model.
func (p *provider) ownListing(id string) listing {
	if p.Type == config.Bedrock && strings.HasPrefix(id, "eu.") {
		return p.listing("bedrock-europe")
	}
	return p.listing(cmp.Or(p.kind.catalogue, p.name))
}

func (p *provider) catalogued(id string) (catwalk.Model, bool) {
	if p.isLocal() || p.Models[id].ContextWindow > 0 && !p.stock {
		return catwalk.Model{}, false
	}
	m, ok := p.ownListing(id)[id]
	return m, ok
}

// sameModel returns the same model under another spelling, in the provider's listing or in that of the
// model's maker. Its ID is empty if there is none.
func (p *provider) sameModel(id string, name modelName) catwalk.Model {
	for _, l := range []listing{p.ownListing(id), p.listing(makers[name.family])} {
		m := l.find(name)
		if m.ID == "" {
			continue
		}
		m.Name = ""                 // the menu must tell the two apart
		if p.kind.catalogue == "" { // an unknown service has prices of its own
			m.CostPer1MIn, m.CostPer1MOut, m.CostPer1MInCached, m.CostPer1MOutCached = 0, 0, 0, 0
		}
		return m
	}
	return catwalk.Model{}
}

// find returns the model of that name, in any spelling. Its ID is empty if there is none.
func (l listing) find(name modelName) catwalk.Model {
	for _, id := range slices.Sorted(maps.Keys(l)) {
		if parseName(id).plain == name.plain {
			return l[id]
		}
	}
	return catwalk.Model{}
}

// models lists the settings' models and, for a built-in provider, its default and the catalogue's models
// that are still served.
func (p *provider) models() []string {
	ids := slices.Collect(maps.Keys(p.Models))
	if p.plan != nil {
		ids = append(append(ids, p.kind.model), p.plan.modelIDs()...)
	}
	if p.stock && p.kind.catalogue != "" {
		ids = append(ids, p.kind.model)
		now := time.Now()
		for id := range p.ownListing(p.kind.model) {
			if p.Type == config.Bedrock {
				area, _, _ := strings.Cut(p.kind.model, ".")
				id = inGeography(id, area)
			}
			if !isRetired(p.Type, id, now) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
