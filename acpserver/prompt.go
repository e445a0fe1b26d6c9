package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/block"
	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/session"
)

type promptParams struct {
	target
	Prompt []block.Block `json:"prompt"`
}

func (c *conn) prompt(p promptParams) (outcome, error) {
	s, err := c.session(p.SessionID)
	if err != nil {
		return outcome{}, err
	}
	content := make([]session.Part, len(p.Prompt))
	for i, b := range p.Prompt {
		if content[i], err = b.Part(); err != nil {
			return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "prompt[%d]: %v", i, err)
		}
	}
	turn, err := s.Send(c.life, content)
	if err != nil {
		return outcome{}, err
	}
	return outcome{later: func() (any, error) {
		reason, err := turn.Wait()
		return acp.PromptResponse{StopReason: acp.StopReason(reason)}, err
	}}, nil
}

func (c *conn) cancel(p target) (outcome, error) {
	s, err := c.session(p.SessionID)
	if err == nil {
		s.Cancel()
	}
	return outcome{}, err
}
