package model

import (
	"cmp"
	"strings"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// These are prices of writing to the cache, as multiples of the price of input.
const (
	// cacheWriteFactor is Anthropic's and OpenAI's.
	cacheWriteFactor = 1.25
	// hourWriteFactor is Anthropic's, for an entry that lasts an hour.
	hourWriteFactor = 2
)

func hasPrice(m catwalk.Model) bool { return m.CostPer1MIn > 0 || m.CostPer1MOut > 0 }

// priceOf tells the cache's write price from its read price by which is larger. The catalogue mostly has
// writing under "in" and reading under "out", but for some models it has reading under "in".
func priceOf(m catwalk.Model) config.Price {
	in := m.CostPer1MIn
	price := config.Price{Input: in, Output: m.CostPer1MOut}
	price.CacheRead = min(in, cmp.Or(m.CostPer1MInCached, in), cmp.Or(m.CostPer1MOutCached, in))
	if m.CostPer1MInCached >= in {
		price.CacheWrite = m.CostPer1MInCached
	}
	return price
}

// knownTiers returns what a model's maker charges for long prompts, which the catalogue does not say. The
// figures are those of litellm's table.
func knownTiers(id string, name modelName, base config.Price) []config.PriceTier {
	tier := func(above int64, inputFactor, outputFactor float64) []config.PriceTier {
		return []config.PriceTier{{Above: above, Input: inputFactor * base.Input, Output: outputFactor * base.Output}}
	}
	is := func(word string) bool { return strings.Contains(name.plain, "-"+word) }
	since := func(version int) bool { return name.version == 0 || name.version >= version }
	switch {
	case base.Input == 0:
		return nil
	case name.family == claude && is("haiku") && since(505):
		return tier(100_000, 5, 5)
	case name.family == claude && is("sonnet") && name.version >= 400 && name.version <= 405:
		return tier(200_000, 2, 1.5)
	case name.family == gemini && is("pro") && since(205):
		return tier(200_000, 2, 1.5)
	case name.family == gpt && since(504) && !is("mini") && !is("nano") && !is("chat"):
		return tier(272_000, 2, 1.5)
	case strings.Contains(id, "grok-4"):
		return tier(200_000, 2, 2)
	}
	return nil
}

// PriceRisesAt returns the size of a prompt, in tokens, above which a request has a higher price. It is
// zero if the model has only one price.
func (m *Model) PriceRisesAt() int64 {
	for _, tier := range m.facts.Price.Tiers {
		if tier.Input > m.facts.Price.Input || tier.Output > m.facts.Price.Output {
			return tier.Above
		}
	}
	return 0
}

// priceFor returns the price of a request whose prompt has this many tokens, with both prices of the
// cache filled in.
func (f Facts) priceFor(prompt int64) config.Price {
	base := f.Price
	base.CacheRead = cmp.Or(base.CacheRead, base.Input)
	base.CacheWrite = cmp.Or(base.CacheWrite, base.Input)
	price := base
	for _, tier := range base.Tiers {
		if prompt <= tier.Above {
			break
		}
		price.Input, price.Output = tier.Input, tier.Output
		price.CacheRead, price.CacheWrite = tier.Input, tier.Input
		if base.Input > 0 {
			price.CacheRead *= base.CacheRead / base.Input
			price.CacheWrite *= base.CacheWrite / base.Input
		}
		price.CacheRead = cmp.Or(tier.CacheRead, price.CacheRead)
		price.CacheWrite = cmp.Or(tier.CacheWrite, price.CacheWrite)
	}
	return price
}

// cost returns what one request costs, in US dollars.
func (f Facts) cost(u session.Usage) float64 {
	p := f.priceFor(u.Prompt())
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// hourSurcharge returns what it adds to [Facts.cost] that some of the tokens in u.CacheWrite are kept
// for an hour.
func (f Facts) hourSurcharge(u session.Usage, tokens int64) float64 {
	p := f.priceFor(u.Prompt())
	return float64(min(tokens, u.CacheWrite)) * max(hourWriteFactor*p.Input-p.CacheWrite, 0) / 1e6
}
