package view

import (
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

func TestADiffHasTheLineNumbersOfItsFile(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n8\n"
	d := session.Diff{Path: "f", Line: 101, Old: "a\nb\n" + middle + "y\n", New: "a\nB\nC\n" + middle + "Y\n"}
	var changed []string
	for _, line := range DiffLines(d) {
		if line.Sign != ' ' {
			changed = append(changed, strings.TrimSpace(line.String()))
		}
	}
	if got, want := strings.Join(changed, ", "), "101 - b, 101 + B, 102 + C, ⋮, 110 - y, 111 + Y"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := Diff(d); !strings.Contains(got, "@@ -100,5 +100,6 @@") || !strings.Contains(got, "@@ -107,4 +108,4 @@") {
		t.Errorf("got %s", got)
	}
}
