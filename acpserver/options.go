package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
)

var categories = map[string]acp.SessionConfigOptionCategory{"model": "model", modeOption: "mode", "effort": "thought_level"}

func configOptions(own []agent.Option) []acp.SessionConfigOption {
	options := []acp.SessionConfigOption{}
	for _, o := range own {
		var choices acp.SessionConfigSelectOptionsUngrouped
		for _, c := range o.Choices {
			choices = append(choices, acp.SessionConfigSelectOption{Value: acp.SessionConfigValueId(c.Value), Name: c.Name, Description: orNil(c.Description)})
		}
		options = append(options, acp.SessionConfigOption{Select: &acp.SessionConfigOptionSelect{
			Type: "select", Id: acp.SessionConfigId(o.ID), Name: o.Name, Category: new(categories[o.ID]),
			CurrentValue: acp.SessionConfigValueId(o.Value), Options: acp.SessionConfigSelectOptions{Ungrouped: &choices},
		}})
	}
	return options
}

type setOptionParams struct {
	target
	ID    string `json:"configId"`
	Value string `json:"value"`
}

func (c *conn) setOption(p setOptionParams) (outcome, error) {
	s, err := c.session(p.SessionID)
	if err == nil {
		err = s.SetOption(c.life, p.ID, p.Value)
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{result: acp.SetSessionConfigOptionResponse{ConfigOptions: configOptions(s.Options())}}, nil
}

const modeOption = "mode"

func (c *conn) setMode(p acp.SetSessionModeRequest) (outcome, error) {
	_, err := c.setOption(setOptionParams{target{string(p.SessionId)}, modeOption, string(p.ModeId)})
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
