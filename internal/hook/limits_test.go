//go:build unix

package hook

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Limit: Hook | each text that it gives; its stdout | 16 KiB; 4 MiB
func TestLimitsOfAHooksOutput(t *testing.T) {
	run := func(text string) error {
		dir, h := t.TempDir(), script(text)
		_, err := Run(t.Context(), h, Place{Dir: dir}, Event{Event: "beforeTool", Dir: dir})
		return err
	}
	if got := strings.Count(fmt.Sprint(run("head -c 16385 /dev/zero | tr '\\0' '#' >&2; exit 2")), "#"); got != 16<<10 {
		t.Errorf("its reason has %d bytes", got)
	}
	const denial = `{"decision":"block"}`
	for size, isRead := range map[int]bool{4 << 20: true, 4<<20 + 1: false} {
		err := run(fmt.Sprintf(`head -c %d /dev/zero | tr '\0' ' '; printf %%s '%s'`, size-len(denial), denial))
		if _, objects := errors.AsType[Objection](err); objects != isRead {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
