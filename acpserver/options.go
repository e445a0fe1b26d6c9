package acpserver

import (
	"context"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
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

func (c *conn) configOptions(own []agent.Option) []configOption {
	options := []configOption{}
	for _, o := range own {
		option := configOption{ID: o.ID, Type: "select", Name: o.Name, Category: categories[o.ID], Value: o.Value, Choices: c.choices(o.Choices)}
		if c.can.v2 {
			option.ID, option.ConfigID = "", o.ID
		}
		if len(o.Choices) == 0 {
			if !c.can.switches {
				continue
			}
			option.Type, option.Value = "boolean", o.Value == "true"
		}
		options = append(options, option)
	}
	return options
}

// choices groups models by their provider, if there are several.
func (c *conn) choices(own []agent.Choice) []choice {
	var flat, groups []choice
	for _, o := range own {
		one := choice{Value: o.Value, Name: o.Name, Description: o.Description}
		i := slices.IndexFunc(groups, func(g choice) bool { return g.Name == o.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, choice{Group: o.Group, Name: o.Group})
			if c.can.v2 {
				groups[i].Group, groups[i].GroupID = "", o.Group
			}
		}
		flat, groups[i].Choices = append(flat, one), append(groups[i].Choices, one)
	}
	if c.can.groups && len(groups) > 1 {
		return groups
	}
	return flat
}

type setOptionParams struct {
	target
	ID    string `json:"configId"`
	Value any    `json:"value"` // a string or a bool
}

func (c *conn) setOption(ctx context.Context, p setOptionParams) (outcome, error) {
	s, err := c.session(p.SessionID)
	if err != nil {
		return outcome{}, err
	}
	switch p.Value.(type) {
	case string, bool:
	default:
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "value must be a string or a boolean")
	}
	if err := s.SetOption(ctx, p.ID, fmt.Sprint(p.Value)); err != nil {
		return outcome{}, err
	}
	return outcome{result: optionsUpdate{Options: c.configOptions(s.Options())}}, nil
}

const modeOption = "mode"

func (c *conn) setMode(ctx context.Context, p acp.SetSessionModeRequest) (outcome, error) {
	_, err := c.setOption(ctx, setOptionParams{target{string(p.SessionId)}, modeOption, string(p.ModeId)})
	return outcome{}, err
}

func modes(options []agent.Option) *acp.SessionModeState {
	var state acp.SessionModeState
	for _, o := range options {
		if o.ID != modeOption {
			continue
		}
		state.CurrentModeId = acp.SessionModeId(o.Value)
		for _, c := range o.Choices {
			state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(c.Value), Name: c.Name, Description: orNil(c.Description)})
		}
	}
	return &state
}
