package dial

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/plaintext"
)

// This file holds the deviations that belay tolerates in a server's messages.

// A lenientWire is the transport for one handshake that is not on HTTP; see [handshakeWire].
type lenientWire struct{ transport.Interface }

func (w lenientWire) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	reply, err := w.Interface.SendRequest(ctx, r)
	normalizeHandshake(reply)
	return reply, err
}

// normalizeHandshake reduces a handshake's result to what belay uses, in the types that mcp-go demands. A
// capability counts as present unless it is null or false.
func normalizeHandshake(reply *transport.JSONRPCResponse) {
	var result, declared map[string]json.RawMessage
	if reply == nil || json.Unmarshal(reply.Result, &result) != nil || result["capabilities"] == nil {
		return
	}
	// Errors are ignored: decoding skips fields of the wrong type, and decoded JSON can always be encoded.
	var caps mcpgo.ServerCapabilities
	_ = json.Unmarshal(result["capabilities"], &declared)
	maps.DeleteFunc(declared, func(_ string, value json.RawMessage) bool { return string(value) == "false" })
	data, _ := json.Marshal(declared)
	_ = json.Unmarshal(data, &caps)
	result["capabilities"], _ = json.Marshal(caps)
	if json.Unmarshal(result["instructions"], new(string)) != nil {
		delete(result, "instructions")
	}
	for _, unused := range []string{"serverInfo", "_meta"} {
		delete(result, unused)
	}
	reply.Result, _ = json.Marshal(result)
}

// findReplies reads lines, and strips any banner text before a reply on the same line.
func findReplies(in io.Reader) io.Reader {
	lines := bufio.NewReader(in)
	return plaintext.NewChunkReader(func() ([]byte, error) {
		line, err := lines.ReadBytes('\n')
		return withoutBanner(line), err
	})
}

// withoutBanner looks only for a reply, since a server that logs to stdout
// quotes the requests that it gets.
func withoutBanner(line []byte) []byte {
	if json.Valid(line) {
		return line
	}
	const tries = 16 // each may read the whole line
	rest := line
	for range tries {
		i := bytes.IndexByte(rest, '{')
		if i < 0 {
			break
		}
		var m struct{ JSONRPC, Method string }
		if json.Unmarshal(rest[i:], &m) == nil && m.JSONRPC != "" && m.Method == "" {
			return rest[i:]
		}
		rest = rest[i+1:]
	}
	return line
}
