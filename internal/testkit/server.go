package testkit

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// A Dialect is the way in which a server offers tasks.
type Dialect string

// The dialects.
const (
	Core      Dialect = "core"  // MCP 2025-11-25
	Extension Dialect = "ext"   // MCP 2026-07-28 with the tasks extension
	NoTasks   Dialect = "plain" // MCP 2025-11-25 without tasks
)

const tasksExtension = "io.modelcontextprotocol/tasks"

// ServerOptions describe a [Server].
type ServerOptions struct {
	Name    string
	Dialect Dialect
	// HTTP chooses streamable HTTP over stdio.
	HTTP bool
	// Discover makes a Core server on stdio answer server/discover too, as those
	// built on mcp-go do. It still has no tasks extension.
	Discover bool
	// Pushes makes the server announce each change of a task.
	Pushes bool
	// Mute makes the server start tasks and never hand out their ids.
	Mute bool
	// Curious makes each task ask "which branch?" at once, and end with the answer.
	Curious bool
	// Lag is how long the server takes to list its tools, and so to start.
	Lag time.Duration
	// Fillers is how many further tools it lists, which cannot be called.
	Fillers int
	// Poll is the interval that the server suggests. Zero suggests none.
	Poll time.Duration
}

// A Server is an MCP server that lives in the test, so its state outlives
// belay. Its tools are:
//
//	echo    returns its arguments
//	look    the same, and is marked read-only
//	build   a [Job] that runs only as a task
//	either  a Job that runs as a task if the client can follow one
//	slow    a Job that is always a plain call
type Server struct {
	ServerOptions
	http     *httptest.Server // nil on stdio
	listener net.Listener     // nil on HTTP
	stop     context.CancelFunc
	serving  sync.WaitGroup
	log      syncBuffer

	mu       sync.Mutex // also guards every job
	jobs     []*Job
	taken    int             // jobs that NextJob has returned
	sessions map[string]sink // by HTTP session, its standing stream or nil
	links    int
	down     bool
	scripts  map[string][]json.RawMessage // by method
	newest   sink                         // of the newest process on stdio
}

// A sink carries a message to the client, and reports whether it still can.
type sink func(message) bool

// An exchange is one message from the client, with the means to answer it.
type exchange struct {
	message
	session string
	send    sink
	params  struct {
		Name, TaskID    string
		Arguments, Task json.RawMessage
		RequestID       json.RawMessage
		Notifications   struct{ TaskIDs []string }
		Meta            struct {
			ProgressToken json.RawMessage
			Capabilities  struct {
				Extensions map[string]json.RawMessage
			} `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	}
}

func readExchange(data []byte) (*exchange, error) {
	x := &exchange{}
	if err := json.Unmarshal(data, &x.message); err != nil || x.Params == nil {
		return x, err
	}
	return x, json.Unmarshal(x.Params, &x.params)
}

// Serve starts a server on loopback.
func (w *World) Serve(options ServerOptions) (*Server, error) {
	if !slices.Contains([]Dialect{Core, Extension, NoTasks}, options.Dialect) {
		return nil, fmt.Errorf("unknown dialect %q", options.Dialect)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{ServerOptions: options, stop: stop, sessions: map[string]sink{}, scripts: map[string][]json.RawMessage{}}
	if options.HTTP {
		s.listenHTTP(ctx)
	} else if err := s.listenForBridges(ctx); err != nil {
		stop()
		return nil, err
	}
	w.servers = append(w.servers, s)
	return s, nil
}

func (s *Server) close() {
	s.stop()
	if s.HTTP {
		s.http.Close()
	}
	s.serving.Wait()
}

// Log returns every message so far, a line each: the method, then the
// parameters. A response has "response" for its method.
func (s *Server) Log() string { return s.log.String() }

// answer handles a message and returns the response, if one is due.
func (s *Server) answer(ctx context.Context, x *exchange) *message {
	if x.Method == "" {
		_, _ = fmt.Fprintf(&s.log, "response %s\n", string(x.Result))
		s.answered(x)
		return nil
	}
	_, _ = fmt.Fprintf(&s.log, "%s %s\n", x.Method, x.Params)
	if x.Method == "notifications/cancelled" {
		s.cancelCall(x.params.RequestID)
	}
	if x.ID == nil {
		return nil
	}
	result, failure := s.dispatch(ctx, x)
	switch {
	case failure != nil:
		return &message{ID: x.ID, Error: failure}
	case result == nil:
		return nil
	case s.Dialect == Extension && result["resultType"] == nil:
		result["resultType"] = "complete"
	}
	return &message{ID: x.ID, Result: encode(result)}
}

func (s *Server) dispatch(ctx context.Context, x *exchange) (object, *RPCError) {
	if result, refusal := s.scripted(x.Method); result != nil || refusal != nil {
		return result, refusal
	}
	info := object{"name": s.Name, "version": "1"}
	switch ext := s.Dialect == Extension; {
	case x.Method == "server/discover" && (ext || s.Discover):
		versions := []string{"2026-07-28"}
		if !ext {
			versions = append(versions, "2025-11-25")
		}
		return object{
			"supportedVersions": versions,
			"capabilities":      s.capabilities(),
			"_meta":             object{"io.modelcontextprotocol/serverInfo": info},
			"ttlMs":             0, "cacheScope": "private",
		}, nil
	case x.Method == "initialize" && !ext:
		return object{"protocolVersion": "2025-11-25", "serverInfo": info, "capabilities": s.capabilities()}, nil
	case x.Method == "ping":
		return object{}, nil
	case x.Method == "tools/list":
		select {
		case <-time.After(s.Lag):
		case <-ctx.Done():
		}
		return s.listTools(), nil
	case x.Method == "tools/call":
		return s.callTool(ctx, x)
	case x.Method == "subscriptions/listen" && ext:
		s.subscribe(ctx, x)
		return nil, nil
	case slices.Contains(taskMethods[s.Dialect], x.Method):
		return s.serveTask(ctx, x)
	}
	return nil, &RPCError{Code: -32601, Message: "no method " + x.Method}
}

func (s *Server) capabilities() object {
	capabilities := object{"tools": object{}}
	if s.hasScript("prompts/list") {
		capabilities["prompts"] = object{}
	}
	switch s.Dialect {
	case Core:
		capabilities["tasks"] = object{"list": object{}, "cancel": object{}, "requests": object{"tools": object{"call": object{}}}}
	case Extension:
		capabilities["extensions"] = object{tasksExtension: object{}}
	}
	return capabilities
}

var taskSupport = map[string]string{"build": "required", "either": "optional"}

func (s *Server) listTools() object {
	tools := fillers(s.Fillers)
	for _, name := range []string{"echo", "look", "build", "either", "slow"} {
		tool := object{
			"name": name, "description": "The " + name + " tool.",
			"inputSchema": object{"type": "object", "properties": object{"n": object{"type": "integer"}}},
			"annotations": object{"readOnlyHint": name == "look"},
		}
		if support := taskSupport[name]; support != "" && s.Dialect == Core {
			tool["execution"] = object{"taskSupport": support}
		}
		tools = append(tools, tool)
	}
	if s.Dialect == Extension {
		return object{"tools": tools, "ttlMs": 0, "cacheScope": "private"}
	}
	return object{"tools": tools}
}

func (s *Server) callTool(ctx context.Context, x *exchange) (object, *RPCError) {
	name := x.params.Name
	asTask := s.Dialect == Core && x.params.Task != nil ||
		s.Dialect == Extension && x.params.Meta.Capabilities.Extensions[tasksExtension] != nil && taskSupport[name] != ""
	switch {
	case asTask && taskSupport[name] == "":
		return nil, &RPCError{Code: -32601, Message: name + " does not run as a task"}
	case name == "echo" || name == "look":
		return textResult(name + " " + string(x.params.Arguments)), nil
	case name == "build" && !asTask:
		return nil, &RPCError{Code: -32601, Message: "build runs only as a task"}
	case asTask && s.Mute:
		return s.startJob(x, true).outcome(ctx)
	case asTask && s.Dialect == Core:
		return object{"task": s.startJob(x, true).view()}, nil
	case asTask:
		task := s.startJob(x, true).view()
		task["resultType"] = "task"
		return task, nil
	case name == "slow" || name == "either":
		return s.startJob(x, false).outcome(ctx)
	}
	return nil, &RPCError{Code: -32602, Message: "no tool " + name}
}

func textResult(text string) object { return object{"content": []object{textBlock(text)}} }
