package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// Facts describe a model: the settings' word, else the catalogue's, else a guess.
type Facts struct {
	Name   string `json:"name"`
	Window int64  `json:"contextWindow"`
	Images bool   `json:"images"`
	// Efforts are the levels of reasoning that can be asked for.
	Efforts []string     `json:"efforts,omitempty"`
	Price   config.Price `json:"price,omitzero"`

	maxTokens int64
	effort    string // that is asked for unless the user chooses
	// reasons is set if it is known to, and budgeted if its effort is a number of tokens.
	reasons, budgeted bool
}

// DefaultEffort leaves the effort to the model's entry or to its provider.
const DefaultEffort = "default"

// catalogue takes some milliseconds to read, so it is read only for a provider
// that it may know.
var catalogue = sync.OnceValue(func() map[string]map[string]catwalk.Model {
	all := map[string]map[string]catwalk.Model{}
	for _, p := range embedded.GetAll() {
		all[string(p.ID)] = map[string]catwalk.Model{}
		for _, m := range p.Models {
			all[string(p.ID)][m.ID] = m
		}
	}
	return all
})

func (p *provider) catalogued(id string) (catwalk.Model, bool) {
	if p.isLocal() || p.Models[id].ContextWindow > 0 && !p.stock {
		return catwalk.Model{}, false
	}
	name := cmp.Or(p.kind.catalogue, p.name)
	if p.Type == config.Bedrock && strings.HasPrefix(id, "eu.") {
		name = "bedrock-europe"
	}
	m, ok := catalogue()[name][id]
	return m, ok
}

func (p *provider) facts(id string) Facts {
	f := Facts{Name: id, Window: 128_000, Images: true, Efforts: []string{"low", "medium", "high"}, budgeted: true}
	if m, ok := p.catalogued(id); ok {
		f.Name, f.Window, f.Images, f.reasons = cmp.Or(m.Name, id), cmp.Or(m.ContextWindow, f.Window), m.SupportsImages, m.CanReason
		f.maxTokens = m.DefaultMaxTokens
		f.Price = priceOf(m)
		if !m.CanReason {
			f.Efforts = nil
		} else if len(m.ReasoningLevels) > 0 {
			f.Efforts, f.effort, f.budgeted = m.ReasoningLevels, m.DefaultReasoningEffort, false
			// It has levels, but refuses the adaptive thinking that fantasy sends with one.
			f.budgeted = strings.Contains(id, "claude-opus-4-5")
		}
	}
	own := p.Models[id]
	f.Name, f.Window, f.effort = cmp.Or(own.Name, f.Name), cmp.Or(own.ContextWindow, f.Window), cmp.Or(own.Effort, f.effort)
	f.Images, f.Price = *cmp.Or(own.Images, &f.Images), *cmp.Or(own.Price, &f.Price)
	if own.Efforts != nil {
		f.Efforts, f.reasons, f.budgeted = own.Efforts, true, false
	}
	return f
}

// priceOf takes the lowest price for reading the cache, since the catalogue has
// that under "in" for some models and under "out" for others.
func priceOf(m catwalk.Model) config.Price {
	in := m.CostPer1MIn
	return config.Price{
		Input: in, Output: m.CostPer1MOut, CacheWrite: max(in, m.CostPer1MInCached),
		CacheRead: min(in, cmp.Or(m.CostPer1MInCached, in), cmp.Or(m.CostPer1MOutCached, in)),
	}
}

func (f Facts) cost(u session.Usage) float64 {
	p := f.Price
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*cmp.Or(p.CacheRead, p.Input) + float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input)) / 1e6
}

// models lists the settings' models, and the catalogue's for a stock provider.
func (p *provider) models() []string {
	ids := slices.Collect(maps.Keys(p.Models))
	if p.stock && p.kind.catalogue != "" {
		ids = slices.AppendSeq(ids, maps.Keys(catalogue()[p.kind.catalogue]))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
