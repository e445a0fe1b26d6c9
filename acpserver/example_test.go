package acpserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/testkit"
)

// Any reader and writer will do. For an editor they are os.Stdin and os.Stdout.
func ExampleServe() {
	ctx := context.Background()
	home, remove := testkit.Home()
	defer remove()
	a, err := agent.Open(agent.Options{Home: home})
	if err != nil {
		panic(err)
	}
	defer a.Close(ctx)

	in := strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}` + "\n")
	var out bytes.Buffer
	if err := acpserver.Serve(ctx, a, in, &out); err != nil {
		panic(err)
	}

	var reply struct{ Result struct{ ProtocolVersion int } }
	err = json.Unmarshal(out.Bytes(), &reply)
	fmt.Println(reply.Result.ProtocolVersion, err)
	// Output: 1 <nil>
}
