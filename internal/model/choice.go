package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/config"
)

// Default returns the model of the settings, or else the first that can be used.
func Default(s config.Settings) (ref string, err error) {
	if s.Model != "" {
		return s.Model, nil
	}
	var why string
	for _, name := range names(s) {
		p, err := resolve(s, name)
		if models := p.models(); err == nil && len(models) > 0 {
			return name + "/" + models[0], nil
		}
		if _, configured := s.Providers[name]; configured {
			why += fmt.Sprintf(" (%v)", cmp.Or(err, fmt.Errorf("provider %s lists no models", name)))
		}
	}
	return "", fmt.Errorf("%w: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY in the environment, "+
		"or add a provider with its models to config.yaml%s", ErrNoKey, why)
}

// A Choice is an entry in an editor's menu of models.
type Choice struct{ Ref, Name, Provider string }

// Choices lists the models that can be used, sorted by Ref.
func Choices(s config.Settings) []Choice {
	var choices []Choice
	for _, name := range names(s) {
		if p, err := resolve(s, name); err == nil {
			for _, id := range p.models() {
				choices = append(choices, Choice{name + "/" + id, id, name})
			}
		}
	}
	if p, id, err := lookup(s, s.Model); err == nil {
		choices = append(choices, Choice{s.Model, id, p.name})
	}
	slices.SortFunc(choices, func(a, b Choice) int { return cmp.Compare(a.Ref, b.Ref) })
	return slices.Compact(choices)
}
