package model

import (
	"cmp"
	"slices"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/belay/belay/internal/config"
)

// Facts describe a model. Each comes from the settings, or else the catalogue, or else a guess.
type Facts struct {
	Name   string `json:"name"`
	Window int64  `json:"contextWindow"`
	Images bool   `json:"images"`
	// Efforts are the levels of reasoning that can be asked for.
	Efforts []string     `json:"efforts,omitempty"`
	Price   config.Price `json:"price,omitzero"`
	// OnPlan is set if a ChatGPT plan pays for it, so that no dollars are billed.
	OnPlan bool `json:"onPlan,omitempty"`

	maxTokens int64  // the most that it can write in one reply, if that is known
	effort    string // the default effort, used unless the user chooses one
	// reasons is set if the model is known to reason, and budgeted if its effort is a number of tokens.
	reasons, budgeted bool
	priced            bool
}

// Priced reports whether the price is known. Only the settings or a plan can say that it is zero.
func (f Facts) Priced() bool { return f.priced }

// DefaultEffort leaves the effort to the model's entry or to its provider.
const DefaultEffort = "default"

var usualEfforts = []string{"low", "medium", "high"}

func (p *provider) modelName(id string) modelName {
	if p.isLocal() { // a local model may have a hosted model's name, but not its properties
		return modelName{}
	}
	return parseName(id)
}

func (p *provider) facts(id string) Facts {
	name := p.modelName(id)
	f := Facts{Name: id, Window: 128_000, Images: true, Efforts: usualEfforts, budgeted: true}
	gen, known := name.generation()
	if known {
		f.Window, f.maxTokens, f.budgeted = gen.window, gen.maxTokens, gen.budgeted
		f.Efforts, f.effort, f.reasons = gen.efforts, gen.effort, gen.efforts != nil
	}
	m, listed := p.catalogued(id)
	if !listed && known {
		m = p.sameModel(id, name)
	}
	if m.ID != "" {
		f.fromCatalogue(m)
	}
	if known && m.ID == "" && p.kind.catalogue != "" {
		// Vercel's listing often has a model before its maker's does, and at the maker's price.
		m := p.listing(config.Vercel).find(name)
		f.Price, f.priced = priceOf(m), hasPrice(m)
	}
	if known && !listed && f.reasons && (p.Type == config.OpenRouter || p.Type == config.Vercel) {
		f.Efforts = usualEfforts // a gateway has levels of its own
	}
	if p.plan != nil {
		p.plan.describe(id, &f)
	}
	own := p.Models[id]
	f.override(own)
	if loaded := p.discoveredWindow(id); loaded > 0 {
		f.Window = p.usableWindow(id, loaded)
	}
	// Having levels normally means having no token budget. At the makers' own APIs the model's generation
	// decides, since they refuse the wrong one of the two.
	if known && slices.Contains([]string{config.Anthropic, config.Bedrock, config.Google}, p.Type) {
		f.budgeted = gen.budgeted
	} else if own.Efforts != nil || len(m.ReasoningLevels) > 0 {
		f.budgeted = false
	}
	if f.Price.CacheWrite == 0 && (name.family == claude || name.family == gpt || p.Type == config.OpenAI || p.Type == config.Azure) {
		f.Price.CacheWrite = cacheWriteFactor * f.Price.Input
	}
	if f.Price.Tiers == nil {
		f.Price.Tiers = knownTiers(id, name, f.Price)
	}
	return f
}

// fromCatalogue sets the facts that the catalogue has.
func (f *Facts) fromCatalogue(m catwalk.Model) {
	f.Name, f.Images, f.reasons = cmp.Or(m.Name, f.Name), m.SupportsImages, m.CanReason
	f.Window, f.maxTokens = cmp.Or(m.ContextWindow, f.Window), cmp.Or(m.DefaultMaxTokens, f.maxTokens)
	f.Price, f.priced = priceOf(m), hasPrice(m)
	switch {
	case !m.CanReason:
		f.Efforts, f.effort = nil, ""
	case len(m.ReasoningLevels) > 0:
		f.Efforts, f.effort = m.ReasoningLevels, m.DefaultReasoningEffort
	}
	// These levels suit a chat, and are too low for work with tools.
	if (f.effort == "none" || f.effort == "minimal") && slices.Contains(f.Efforts, "medium") {
		f.effort = "medium"
	}
}

// override sets the facts that the settings have.
func (f *Facts) override(own config.Model) {
	f.Name, f.Window = cmp.Or(own.Name, f.Name), cmp.Or(own.ContextWindow, f.Window)
	f.Images = *cmp.Or(own.Images, &f.Images)
	if own.Price != nil {
		f.Price, f.priced = *own.Price, true
	}
	if own.Efforts != nil {
		f.Efforts, f.reasons = own.Efforts, true
	}
	if !slices.Contains(f.Efforts, f.effort) {
		f.effort = ""
	}
	f.effort = cmp.Or(own.Effort, f.effort)
}
