package dial

import (
	"slices"
	"testing"
)

func TestAServerCanOpenAWindow(t *testing.T) {
	t.Setenv("DISPLAY", ":7")
	t.Setenv("SSH_AUTH_SOCK", "/run/agent")
	if env := childEnv(nil); !slices.Contains(env, "DISPLAY=:7") || slices.Contains(env, "SSH_AUTH_SOCK=/run/agent") {
		t.Errorf("it gets %q", env)
	}
}
