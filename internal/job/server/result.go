package server

import (
	"cmp"
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

const (
	logPrefix = "belay-job://tasks/"
	logSuffix = "/log"
	logMIME   = "text/plain"
)

func logURI(id string) string { return logPrefix + id + logSuffix }

type toolResult struct {
	envelope
	Content    []block.Block `json:"content"`
	Structured *exit         `json:"structuredContent,omitempty"`
	IsError    bool          `json:"isError"`
}

type exit struct {
	Code int `json:"exitCode"`
}

// outcome returns the result of an ended task, as a plain call to its tool would.
func (t protocol) outcome(task job.Task) (*toolResult, error) {
	if task.Result == nil || task.State != session.Completed {
		return nil, failure(task)
	}
	result := &toolResult{envelope: t.complete(), Content: []block.Block{}, IsError: task.Result.IsError}
	for _, part := range task.Result.Content {
		result.Content = append(result.Content, block.Of(part))
	}
	if code := task.Result.ExitCode; code != nil {
		result.Structured = &exit{*code}
		if t.version >= mcp.ProtocolVersion20250618 { // older clients reject a result with a link
			result.Content = append(result.Content, block.Block{Type: "resource_link", URI: logURI(task.ID), Name: "log", MIME: logMIME})
		}
	}
	return result, nil
}

func failure(t job.Task) *jsonrpc.Error {
	if t.State == session.Cancelled {
		return jsonrpc.Errorf(jsonrpc.InternalError, "the job was cancelled")
	}
	return jsonrpc.Errorf(jsonrpc.InternalError, "%s", cmp.Or(t.Message, "the job failed"))
}

// listResources lists nothing: a log is found through its task.
func (r *request) listResources(context.Context) (any, error) {
	return struct {
		cacheable
		Resources [0]struct{} `json:"resources"`
	}{cacheable: r.uncached()}, nil
}

func (r *request) listTemplates(context.Context) (any, error) {
	type template struct {
		URI         string `json:"uriTemplate"`
		Name        string `json:"name"`
		Description string `json:"description"`
		MIME        string `json:"mimeType"`
	}
	return struct {
		cacheable
		Templates []template `json:"resourceTemplates"`
	}{r.uncached(), []template{{logURI("{taskId}"), "log", "What a job's command has printed so far.", logMIME}}}, nil
}
