package jsonrpc_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

func TestWriterSendsNoLoneSurrogate(t *testing.T) {
	var sent strings.Builder
	w := jsonrpc.NewWriter(&sent)
	w.Send(jsonrpc.Message{Method: "m", Params: json.RawMessage(`{"title":"a\ud83db"}`)})
	w.Close(t.Context())
	if !strings.Contains(sent.String(), `{"title":"a\ufffdb"}`) {
		t.Errorf("sent %s", sent.String())
	}
}
