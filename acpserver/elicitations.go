package acpserver

import (
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// urlElicitations are the URL elicitations that the user has accepted, and that are not complete
// yet.
type urlElicitations struct {
	editor *editor

	mu     sync.Mutex
	byCall map[string][]string
}

func (v *urlElicitations) add(call, elicitation string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byCall[call] = append(v.byCall[call], elicitation)
}

// complete tells the editor that a call no longer waits for a page.
func (v *urlElicitations) complete(call string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range v.byCall[call] {
		v.editor.out.Send(jsonrpc.Notify(acp.ClientMethodElicitationComplete, acp.CompleteElicitationNotification{ElicitationId: acp.ElicitationId(id)}))
	}
	delete(v.byCall, call)
}
