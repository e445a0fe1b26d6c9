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
	toldAuth toldAuth
}

// A handlerResult is a handler's answer to a request.
type handlerResult struct {
	result any
	// later, if set, waits for the result. The session's next request does not wait for it.
	later func() (any, error)
	// after runs once the reply is on its way.
	after func()
}

// A handler's ctx ends if the editor cancels the request.
type handler func(ctx context.Context, h *handlers, params json.RawMessage) (handlerResult, error)

func withParams[P any](handle func(*handlers, context.Context, P) (handlerResult, error)) handler {
	return func(ctx context.Context, h *handlers, raw json.RawMessage) (handlerResult, error) {
		params, err := jsonrpc.DecodeParams[P](raw)
		if err != nil {
			return handlerResult{}, err
		}
		return handle(h, ctx, params)
	}
}

func sharedMethods() map[string]handler {
	return map[string]handler{
		acp.AgentMethodSessionNew:             withParams((*handlers).newSession),
		acp.AgentMethodSessionList:            withParams((*handlers).listSessions),
		acp.AgentMethodSessionClose:           withParams((*handlers).closeSession),
		acp.AgentMethodSessionDelete:          withParams((*handlers).deleteSession),
		acp.AgentMethodSessionCancel:          withParams((*handlers).cancel),
		acp.AgentMethodSessionSetConfigOption: withParams((*handlers).setOption),
		extension.Fork:                        withParams((*handlers).forkSession),
		extension.SetTitle:                    withParams((*handlers).setTitle),
		authStatusMethod:                      withParams((*handlers).authStatus),
		extension.Steering:                    withParams((*handlers).steer),
		extension.Stalled:                     withParams((*handlers).noteStalled),
		extension.Stop:                        withParams((*handlers).stopSession),
	}
}

func v1Methods() map[string]handler {
	m := sharedMethods()
	m[acp.AgentMethodAuthenticate] = withParams((*handlers).authenticate)
	m["logout"] = withParams((*handlers).logout)
	m[acp.AgentMethodSessionPrompt] = withParams((*handlers).promptV1)
	m[acp.AgentMethodSessionResume] = withParams((*handlers).resumeV1)
	m[acp.AgentMethodSessionLoad] = withParams((*handlers).loadSession)
	m[extension.Requests] = withParams((*handlers).listRequests)
	m[extension.Answer] = withParams((*handlers).answerRequest)
	m[extension.Output] = withParams((*handlers).commandOutput)
	m[extension.Goal] = withParams((*handlers).setGoal)
	m[acp.AgentMethodSessionSetMode] = withParams((*handlers).setMode)
	return m
}

func v2Methods() map[string]handler {
	m := sharedMethods()
	m["auth/login"] = withParams((*handlers).authenticate)
	m["auth/logout"] = withParams((*handlers).logout)
	m[acp.AgentMethodSessionPrompt] = withParams((*handlers).promptV2)
	m[acp.AgentMethodSessionResume] = withParams((*handlers).resumeV2)
	m["tool_call/cancel"] = withParams((*handlers).cancelCall)
	return m
}

// target is the params of any request about one session.
type target struct {
	SessionID string `json:"sessionId"`
}
