// Package tool owns the contract that every tool meets, whether an MCP server,
// belay itself or an embedding program provides it.
//
// A tool is written as a plain blocking function. The agent runs it on a
// goroutine of its own and moves it to the background if it is slow. A tool
// whose work lives outside the process hands in a handle, which [Tool.Resume]
// gets after a restart.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/belay/belay/session"
)

// A Tool is something that the model can call.
type Tool struct {
	// Name has 1 to 64 letters, digits, underscores and dashes.
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, which are an object.
	Schema json.RawMessage
	// Parallel lets the call run beside its neighbours that say so too.
	Parallel bool
	// Display says how to show a call. It may be nil, and must not block.
	Display func(input json.RawMessage) session.Display
	// Prepare checks the arguments and says what the call would do. It changes
	// nothing: the user has not agreed yet. Its error goes to the model.
	Prepare func(ctx context.Context, input json.RawMessage) (Action, error)
	// Resume returns the function that follows a call's work again, once its session is
	// opened after a restart. It must not block, and must not start the work anew.
	// If it fails, the task shows as unreachable, and Resume is called again when
	// the settings or the servers change. It is nil for a tool that hands in no handle.
	Resume func(handle Handle) (Func, error)
}

// A Handle is what a call has given to [Call.Accept], with what else is stored of that call.
type Handle struct {
	session.Handle
	// Input is what [Tool.Prepare] got.
	Input   json.RawMessage
	Started time.Time
}

// An Action is a call that is ready to run.
type Action struct {
	// Needs is what the user must have allowed before Run is called.
	Needs []Need
	Run   Func
	// Foreground keeps the call from moving to the background, for a tool
	// whose very purpose is to wait.
	Foreground bool
	// Slow is for work that is known to take long. The call moves to the
	// background after a moment.
	Slow bool
	// Unawaited is for work that is not meant to end. The call moves to the
	// background after a moment, and its turn does not wait for it.
	Unawaited bool
	// ReadOnly says that the call changes nothing, so /undo has nothing to warn of.
	// It spares no request: Needs decide that.
	ReadOnly bool
	// Diffs are shown to the user before Run is called.
	Diffs []session.Diff
}

// A Func does a call's work. Its error goes to the model.
//
// When ctx ends, [context.Cause] tells [ErrDetached] from a cancellation. A
// Func that has handed in a handle leaves its work running on the first, and
// stops it on the second. Either way it returns ctx.Err(), or else the reason
// why the work could not be stopped.
type Func func(ctx context.Context, call Call) (Result, error)

// ErrDetached is the cause of a call's context when belay is going away.
var ErrDetached = errors.New("belay is shutting down")

// A Result is what the model reads of a call.
type Result struct {
	Content []session.Part
	IsError bool
	// WholeIn names a file that holds all the output, if the tool keeps one.
	// Otherwise belay makes one when it has to cut the content.
	WholeIn string
	// ExitCode is that of a command, if it has one.
	ExitCode *int
	// Lost is set if the work has gone without a result, as in a power cut.
	Lost bool
	// Note repeats a part of the text that is only for the model. An editor's terminal leaves it out.
	Note string
}

// Text returns a result that is just this text.
func Text(text string) Result { return Result{Content: session.Plain(text)} }

// A Need is one thing that a call wants to do.
type Need struct {
	Access Access
	// Target is what it is done to: see each [Access].
	Target string
}

// An Access is a kind of need.
type Access string

// The kinds of need.
const (
	// Use is for a tool with effects that belay cannot see. Target is its name.
	Use Access = "tool"
	// Query is Use for a tool that changes nothing. Only a deny rule stops it.
	Query Access = "query"
	// Read and Write have an absolute path as their Target.
	Read  Access = "read"
	Write Access = "write"
	// Execute has a bash command line as its Target.
	Execute Access = "execute"
)
