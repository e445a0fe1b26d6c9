package permission

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

func TestADeniedFileIsNotShownFromACommit(t *testing.T) {
	root := paths.Resolve(t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "key.pem"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	policy := Policy{Mode: ModeAsk, Roots: []string{root}, Deny: Parse([]string{"read:*.pem"})}
	for command, isDenied := range map[string]bool{"git show HEAD:key.pem": true, "git cat-file -p :key.pem": true, "git show HEAD:a.txt": false} {
		if got := policy.Judge(tool.Need{Access: ExecuteReadOnly, Target: command}); (got.Refusal != nil) != isDenied {
			t.Errorf("%s: %+v", command, got)
		}
	}
}
