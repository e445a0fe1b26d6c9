package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
)

func configOptions(s *agent.Session) []acp.SessionConfigOption {
	options := []acp.SessionConfigOption{}
	for _, o := range s.Options() {
		var choices acp.SessionConfigSelectOptionsUngrouped
		for _, c := range o.Choices {
			choices = append(choices, acp.SessionConfigSelectOption{Value: acp.SessionConfigValueId(c.Value), Name: c.Name})
		}
		options = append(options, acp.SessionConfigOption{Select: &acp.SessionConfigOptionSelect{
			Type: "select", Id: acp.SessionConfigId(o.ID), Name: o.Name, Category: new(acp.SessionConfigOptionCategory(o.ID)),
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
	return outcome{result: acp.SetSessionConfigOptionResponse{ConfigOptions: configOptions(s)}}, nil
}

func commandsUpdate(s *agent.Session) acp.SessionUpdate {
	var update acp.SessionAvailableCommandsUpdate
	for _, c := range s.Commands() {
		command := acp.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			command.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: c.Hint}}
		}
		update.AvailableCommands = append(update.AvailableCommands, command)
	}
	return acp.SessionUpdate{AvailableCommandsUpdate: &update}
}
