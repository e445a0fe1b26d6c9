package worktree

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// Program returns the file of the running program, if that has the command "sessions merge". A Go
// program that embeds belay does not.
func Program() (path string, isBelay bool) {
	build, known := debug.ReadBuildInfo()
	path, err := os.Executable()
	return path, err == nil && known && strings.HasSuffix(build.Path, "/cmd/belay") && paths.Exists(path)
}
