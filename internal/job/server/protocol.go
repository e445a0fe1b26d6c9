package server

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// A protocol is the version and the client's capabilities for a request. A legacy client agrees on them in
// initialize, and a modern one states them in each request.
type protocol struct {
	version string
	client  clientCapabilities
}

type clientCapabilities struct {
	Extensions  map[string]json.RawMessage `json:"extensions"`
	Elicitation *elicitationModes          `json:"elicitation"`
}

type elicitationModes struct {
	Form *struct{} `json:"form"`
	URL  *struct{} `json:"url"`
}

// requestMeta is the _meta of a request's params.
type requestMeta struct {
	Version       string              `json:"io.modelcontextprotocol/protocolVersion"`
	Client        *clientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
	ProgressToken json.RawMessage     `json:"progressToken"`
}

func metaOf(m jsonrpc.Message) (requestMeta, error) {
	params, err := jsonrpc.DecodeParams[struct {
		Meta requestMeta `json:"_meta"`
	}](m.Params)
	return params.Meta, err
}

func (t protocol) modern() bool { return mcp.IsModernProtocol(t.version) }

// coreTasks reports whether tasks are part of the protocol itself.
func (t protocol) coreTasks() bool { return t.version == mcp.ProtocolVersion20251125 }

// extensionTasks reports whether the client has declared the tasks extension.
func (t protocol) extensionTasks() bool {
	return t.modern() && t.client.Extensions[task.ExtensionID] != nil
}

func (t protocol) canShow(q session.Question) bool {
	e := t.client.Elicitation
	if q.URL != "" {
		return e != nil && e.URL != nil
	}
	return e != nil && (e.Form != nil || e.URL == nil) // an empty object stands for forms
}

func (p *peer) termsOf(meta requestMeta) (protocol, error) {
	switch {
	case meta.Version != "" && !mcp.IsValidProtocolVersion(meta.Version):
		return protocol{}, unsupportedVersion(meta.Version)
	case !mcp.IsModernProtocol(meta.Version):
		return p.handshake(), nil
	case meta.Client == nil:
		return protocol{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "_meta lacks %s", mcp.MetaKeyClientCapabilities)
	}
	return protocol{meta.Version, *meta.Client}, nil
}

func unsupportedVersion(version string) error {
	data, err := json.Marshal(map[string]any{"requested": version, "supported": mcp.ValidProtocolVersions})
	if err != nil {
		return err
	}
	return &jsonrpc.Error{Code: mcp.UNSUPPORTED_PROTOCOL_VERSION, Message: fmt.Sprintf("unsupported protocol version %q", version), Data: data}
}

func needsExtension(what string) error {
	return &jsonrpc.Error{
		Code:    mcp.MISSING_REQUIRED_CLIENT_CAPABILITY,
		Message: fmt.Sprintf("%s needs a client that declares the extension %s", what, task.ExtensionID),
		Data:    json.RawMessage(`{"requiredCapabilities":{"extensions":{"` + task.ExtensionID + `":{}}}}`),
	}
}

// An envelope holds the members that any result may have.
type envelope struct {
	ResultType string     `json:"resultType,omitempty"`
	Meta       resultMeta `json:"_meta,omitzero"`
}

type resultMeta struct {
	Server       *mcp.Implementation `json:"io.modelcontextprotocol/serverInfo,omitempty"`
	Task         task.Ref            `json:"io.modelcontextprotocol/related-task,omitzero"`
	Subscription json.RawMessage     `json:"io.modelcontextprotocol/subscriptionId,omitempty"`
}

func (t protocol) complete() envelope {
	if !t.modern() {
		return envelope{}
	}
	return envelope{ResultType: "complete"}
}

// cacheable is the envelope of a result that a client might cache.
type cacheable struct {
	envelope
	TTL   *int   `json:"ttlMs,omitempty"`
	Scope string `json:"cacheScope,omitempty"`
}

// uncached forbids caching: logs grow, and a reload can change the jobs.
func (t protocol) uncached() cacheable {
	if !t.modern() {
		return cacheable{}
	}
	return cacheable{t.complete(), new(0), "private"}
}

type serverCapabilities struct {
	Tools      toolsCapability     `json:"tools"`
	Resources  struct{}            `json:"resources"`
	Tasks      json.RawMessage     `json:"tasks,omitempty"`
	Extensions map[string]struct{} `json:"extensions,omitempty"`
}

type toolsCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
}

func serverInfo() *mcp.Implementation {
	return &mcp.Implementation{Name: "belay-jobs", Version: config.BelayVersion()}
}

func (r *request) initialize(context.Context) (any, error) {
	params, err := jsonrpc.DecodeParams[struct {
		Version string             `json:"protocolVersion"`
		Client  clientCapabilities `json:"capabilities"`
	}](r.params)
	if err != nil {
		return nil, err
	}
	agreed := protocol{mcp.NegotiateLegacyVersion(params.Version), params.Client}
	r.mu.Lock()
	r.agreed = agreed
	r.mu.Unlock()

	offer := serverCapabilities{Tools: toolsCapability{r.toolsCanChange()}}
	if agreed.coreTasks() {
		offer.Tasks = json.RawMessage(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`)
	}
	return struct {
		Version string              `json:"protocolVersion"`
		Offer   serverCapabilities  `json:"capabilities"`
		Server  *mcp.Implementation `json:"serverInfo"`
	}{agreed.version, offer, serverInfo()}, nil
}

func (r *request) discover(context.Context) (any, error) {
	head := r.uncached()
	head.Meta.Server = serverInfo()
	return struct {
		cacheable
		Versions []string           `json:"supportedVersions"`
		Offer    serverCapabilities `json:"capabilities"`
	}{head, mcp.ValidProtocolVersions, serverCapabilities{Tools: toolsCapability{r.toolsCanChange()}, Extensions: map[string]struct{}{task.ExtensionID: {}}}}, nil
}
