package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/config"
)

// Default returns the model of the settings, or else the first that can be used.
func Default(s config.Settings) (ref string, err error) {
	if s.Model != "" {
		return s.Model, nil
	}
	var why string
	for _, name := range Names(s) {
		p, err := resolve(s, name)
		models := slices.Sorted(maps.Keys(p.Models))
		if p.stock && p.kind.model != "" {
			models = append(models, p.kind.model)
		}
		if err == nil && p.named && len(models) > 0 {
			return name + "/" + models[0], nil
		}
		if _, configured := s.Providers[name]; configured {
			why += fmt.Sprintf(" (%v)", cmp.Or(err, fmt.Errorf("provider %s lists no models", name)))
		}
	}
	return "", fmt.Errorf("%w: run `belay login`, or `belay login chatgpt` to use a ChatGPT plan; or set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY in the environment, "+
		"or name a model and its provider in config.yaml%s", ErrNoKey, why)
}

// A Choice is an entry in a menu of models.
type Choice struct {
	Ref      string `json:"model"`
	Provider string `json:"provider"`
	Facts
}

// Choices lists the models that can be used, sorted by Ref.
func Choices(s config.Settings) []Choice {
	var choices []Choice
	for _, name := range Names(s) {
		if p, err := resolve(s, name); err == nil && p.named {
			for _, id := range p.models() {
				choices = append(choices, Choice{name + "/" + id, name, p.facts(id)})
			}
		}
	}
	if c, err := Describe(s, s.Model); err == nil {
		choices = append(choices, c)
	}
	slices.SortFunc(choices, func(a, b Choice) int { return cmp.Compare(a.Ref, b.Ref) })
	return slices.CompactFunc(choices, func(a, b Choice) bool { return a.Ref == b.Ref })
}

// Describe returns what is known of the model that ref names.
func Describe(s config.Settings, ref string) (Choice, error) {
	p, id, err := lookup(s, ref)
	if err != nil {
		return Choice{}, err
	}
	return Choice{ref, p.name, p.facts(id)}, nil
}
