package runner

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/belay/belay/internal/process/runner/launcher"
)

func TestACommandDoesNotDescendFromItsStarter(t *testing.T) {
	// The command waits for the launcher's exit, as Start does.
	script := fmt.Sprintf(`while grep -qa -e %s /proc/$(awk '/^PPid/ {print $2}' /proc/$PPID/status)/cmdline; do :; done 2>/dev/null
for ((p = $$; p > 1; )); do echo $p; p=$(awk '/^PPid/ {print $2}' /proc/$p/status); done`, launcher.Marker)
	ancestors := strings.Fields(run(t, script, nil))
	if len(ancestors) < 2 || slices.Contains(ancestors, strconv.Itoa(os.Getpid())) {
		t.Errorf("process %d started a command whose line is %v", os.Getpid(), ancestors)
	}
}
