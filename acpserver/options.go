package acpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

var categories = map[string]string{"model": "model", modeOption: "mode", "effort": "thought_level"}

// A configOption has an ID in v1 and a ConfigID in v2.
type configOption struct {
	ID       string   `json:"id,omitempty"`
	ConfigID string   `json:"configId,omitempty"`
	Type     string   `json:"type"`
	Name     string   `json:"name"`
	Category string   `json:"category,omitempty"`
	Value    any      `json:"currentValue"` // a string or a bool
	Choices  []choice `json:"options,omitempty"`
}

// A choice is a value, or a group of choices: with a Group in v1 and a GroupID in v2.
type choice struct {
	Value       string   `json:"value,omitempty"`
	Group       string   `json:"group,omitempty"`
	GroupID     string   `json:"groupId,omitempty"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Choices     []choice `json:"options,omitempty"`
}

type optionsUpdate struct {
	Kind    string         `json:"sessionUpdate,omitempty"`
	Options []configOption `json:"configOptions"`
}

// newConfigOption leaves the ID and any grouping to the encoder.
func newConfigOption(o session.Option) configOption {
	option := configOption{Type: "select", Name: o.Name, Category: categories[o.ID], Value: o.Value}
	if len(o.Choices) == 0 {
		option.Type, option.Value = "boolean", o.Value == "true"
	}
	for _, c := range o.Choices {
		if c.Group != "" && !strings.HasPrefix(c.Name, c.Group+"/") { // no heading names the provider
			c.Name += " (" + c.Group + ")"
		}
		option.Choices = append(option.Choices, newChoice(c))
	}
	return option
}

func newChoice(c session.Choice) choice {
	return choice{Value: c.Value, Name: c.Name, Description: c.Description}
}

// groupChoices groups models by their provider. It returns nil unless there are several.
func groupChoices(choices []session.Choice) []choice {
	var groups []choice
	for _, c := range choices {
		i := slices.IndexFunc(groups, func(g choice) bool { return g.Name == c.Group })
		if i < 0 {
			i = len(groups)
			groups = append(groups, choice{Name: c.Group})
		}
		groups[i].Choices = append(groups[i].Choices, newChoice(c))
	}
	if len(groups) < 2 {
		return nil
	}
	return groups
}

type setOptionParams struct {
	target
	ID    string `json:"configId"`
	Value any    `json:"value"` // a string or a bool
}

func (h *handlers) setOption(ctx context.Context, p setOptionParams) (handlerResult, error) {
	s, err := h.sessions.get(p.SessionID)
	if err != nil {
		return handlerResult{}, err
	}
	switch p.Value.(type) {
	case string, bool:
	default:
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "value must be a string or a boolean")
	}
	if err := s.SetOption(ctx, p.ID, fmt.Sprint(p.Value)); err != nil {
		return handlerResult{}, err
	}
	return handlerResult{result: optionsUpdate{Options: h.editor.encode.options(s.Options())}}, nil
}

const modeOption = "mode"

func (h *handlers) setMode(ctx context.Context, p acp.SetSessionModeRequest) (handlerResult, error) {
	_, err := h.setOption(ctx, setOptionParams{target{string(p.SessionId)}, modeOption, string(p.ModeId)})
	return handlerResult{}, err
}
