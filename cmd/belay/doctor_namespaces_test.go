package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAppArmorCommandKeepsAnOddPathAsText(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	echo, _, _ := strings.Cut(appArmorCommand("/opt/it's $(mine)/belay"), " | sudo tee ")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", echo).Output()
	if want := `abi <abi/4.0>, profile belay "/opt/it's $(mine)/belay" flags=(unconfined) { userns, }` + "\n"; string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}
