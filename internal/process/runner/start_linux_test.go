package runner

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestACommandDoesNotDescendFromItsStarter(t *testing.T) {
	// The command first waits until its runner's parent is no longer the launcher, a child of this process.
	script := fmt.Sprintf(`parent() { awk '/^PPid/ {print $2}' /proc/$1/status 2>/dev/null; }
while [ "$(parent $(parent $PPID))" = %d ]; do :; done
for ((p = $$; p > 1; p = $(parent $p))); do echo $p; done`, os.Getpid())
	ancestors := strings.Fields(run(t, script, nil))
	if len(ancestors) < 2 || slices.Contains(ancestors, strconv.Itoa(os.Getpid())) {
		t.Errorf("process %d started a command whose line is %v", os.Getpid(), ancestors)
	}
}
