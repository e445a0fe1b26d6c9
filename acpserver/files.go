package acpserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// files reads and writes through the editor, which has the unsaved text.
type files struct{ out *outbox }

func (f files) read(ctx context.Context, path string) (string, error) {
	reply, err := request[acp.ReadTextFileResponse](ctx, f.out, acp.ClientMethodFsReadTextFile, func(t target) acp.ReadTextFileRequest {
		return acp.ReadTextFileRequest{SessionId: acp.SessionId(t.SessionID), Path: path}
	})
	return reply.Content, fileError(err)
}

func (f files) write(ctx context.Context, path, text string) error {
	_, err := request[acp.WriteTextFileResponse](ctx, f.out, acp.ClientMethodFsWriteTextFile, func(t target) acp.WriteTextFileRequest {
		return acp.WriteTextFileRequest{SessionId: acp.SessionId(t.SessionID), Path: path, Content: text}
	})
	return fileError(err)
}

// fileError tells a file that the editor does not have from a request that failed.
func fileError(err error) error {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return err
	}
	// Zed has no code for a write outside its project, only these words.
	if refusal.Code == extension.NotFound || strings.Contains(refusal.Error(), "invalid path") {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}
