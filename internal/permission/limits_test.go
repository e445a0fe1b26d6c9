package permission

import (
	"strings"
	"testing"
)

// Limit: Model | scripts within scripts in a command | 8 levels
func TestLimitOfNestedScripts(t *testing.T) {
	for levels, isRead := range map[int]bool{8: true, 9: false} {
		command := "ls"
		for range levels - 1 {
			command = "sh -c '" + strings.ReplaceAll(command, "'", `'\''`) + "'"
		}
		if opaque := ParseScript(command).parsed.opaque; (opaque == "") != isRead {
			t.Errorf("%d levels: %q", levels, opaque)
		}
	}
}
