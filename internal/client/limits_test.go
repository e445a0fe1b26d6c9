package client

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

// Limit: Terminal | a prompt on stdin | 64 MiB, also as JSON
func TestLimitOfAPromptAsJSON(t *testing.T) {
	_, err := new(Session).send("session/prompt", session.Plain(strings.Repeat("\x00", 64<<20/len(`\u0000`)))).Wait(t.Context())
	if !strings.Contains(fmt.Sprint(err), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}
