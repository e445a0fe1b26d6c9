package acpserver

import (
	"context"

	acp "github.com/coder/acp-go-sdk"
)

func (f *frontend) readFile(ctx context.Context, path string) (string, error) {
	reply, err := request[acp.ReadTextFileResponse](ctx, f, acp.ClientMethodFsReadTextFile, func(t target) any {
		return acp.ReadTextFileRequest{SessionId: acp.SessionId(t.SessionID), Path: path}
	})
	return reply.Content, err
}

func (f *frontend) writeFile(ctx context.Context, path, text string) error {
	_, err := request[acp.WriteTextFileResponse](ctx, f, acp.ClientMethodFsWriteTextFile, func(t target) any {
		return acp.WriteTextFileRequest{SessionId: acp.SessionId(t.SessionID), Path: path, Content: text}
	})
	return err
}
