package acpserver

import (
	"context"
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// handlers carry out the editor's requests on the agent.
type handlers struct {
	registry *engine.Registry
	editor   *editor
	sessions *sessionTable
}

// An outcome is what a handler makes of a request.
type outcome struct {
	result any
	// later, if set, waits for the result. The session's next request does not wait for it.
	later func() (any, error)
	// after runs once the reply is on its way.
	after func()
}

// A handler's ctx ends if the editor cancels the request.
type handler func(ctx context.Context, h *handlers, params json.RawMessage) (outcome, error)

func takes[P any](handle func(*handlers, context.Context, P) (outcome, error)) handler {
	return func(ctx context.Context, h *handlers, raw json.RawMessage) (outcome, error) {
		params, err := jsonrpc.DecodeParams[P](raw)
		if err != nil {
			return outcome{}, err
		}
		return handle(h, ctx, params)
	}
}

const forkMethod = "session/fork"

func sharedMethods() map[string]handler {
	return map[string]handler{
		acp.AgentMethodSessionNew:             takes((*handlers).newSession),
		acp.AgentMethodSessionList:            takes((*handlers).listSessions),
		acp.AgentMethodSessionClose:           takes((*handlers).closeSession),
		acp.AgentMethodSessionDelete:          takes((*handlers).deleteSession),
		acp.AgentMethodSessionCancel:          takes((*handlers).cancel),
		acp.AgentMethodSessionSetConfigOption: takes((*handlers).setOption),
		forkMethod:                            takes((*handlers).forkSession),
		extension.Steering:                    takes((*handlers).steer),
		extension.Stop:                        takes((*handlers).stopSession),
	}
}

func v1Methods() map[string]handler {
	m := sharedMethods()
	m[acp.AgentMethodAuthenticate] = takes((*handlers).authenticate)
	m["logout"] = takes((*handlers).logout)
	m[acp.AgentMethodSessionPrompt] = takes((*handlers).promptV1)
	m[acp.AgentMethodSessionResume] = takes((*handlers).resumeV1)
	m[acp.AgentMethodSessionLoad] = takes((*handlers).loadSession)
	m[acp.AgentMethodSessionSetMode] = takes((*handlers).setMode)
	return m
}

func v2Methods() map[string]handler {
	m := sharedMethods()
	m["auth/login"] = takes((*handlers).authenticate)
	m["auth/logout"] = takes((*handlers).logout)
	m[acp.AgentMethodSessionPrompt] = takes((*handlers).promptV2)
	m[acp.AgentMethodSessionResume] = takes((*handlers).resumeV2)
	m["tool_call/cancel"] = takes((*handlers).cancelCall)
	return m
}

// target is the params of any request about one session.
type target struct {
	SessionID string `json:"sessionId"`
}
