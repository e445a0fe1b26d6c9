// Package loginpath finds programs on the PATH of the user's login shell, and gives them that PATH. An
// editor that is started from a desktop passes on a minimal one, or none.
package loginpath

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/redact"
)

// shellTimeout bounds a profile that waits for input or the network.
const shellTimeout = 3 * time.Second

// Get returns the PATH for the user's programs. The first call asks the login shell.
var Get = sync.OnceValue(func() string {
	first := preferred(inherited(), os.Getenv("VIRTUAL_ENV"))
	login := askShell(os.Getenv("SHELL"), Trusted(join(inherited(), systemFolders())))
	return join(first, filepath.SplitList(login), inherited(), systemFolders())
})

func inherited() []string { return filepath.SplitList(os.Getenv("PATH")) }

func systemFolders() []string {
	if runtime.GOOS == "windows" {
		return nil
	}
	return []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"}
}

// preferred returns the folders that were put ahead of the system's, such as a
// virtualenv's. They must stay first, although a profile puts its own before them.
func preferred(inherited []string, virtualenv string) []string {
	var folders []string
	for _, folder := range inherited {
		if folder == "/usr/bin" || folder == "/bin" {
			break
		}
		if !slices.Contains(systemFolders(), folder) {
			folders = append(folders, folder)
		}
	}
	bin := filepath.Join(virtualenv, "bin")
	if runtime.GOOS == "windows" {
		bin = filepath.Join(virtualenv, "Scripts")
	}
	if virtualenv != "" && !slices.Contains(folders, bin) {
		folders = slices.Insert(folders, 0, bin)
	}
	return folders
}

// join leaves out repeats, and empty entries, which would mean the current folder.
func join(lists ...[]string) string {
	var folders []string
	for _, folder := range slices.Concat(lists...) {
		if folder != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}

// The tags set the PATH apart from whatever a profile prints.
var taggedPath = regexp.MustCompile(`<belay-path>\s*(.+?)\s*</belay-path>`)

// askShell returns the PATH that a login shell ends up with when it starts from path, or "".
func askShell(shell, path string) string {
	if shell == "" || runtime.GOOS == "windows" {
		return ""
	}
	shell, found := lookIn(path, "", shell)
	if !found || isDistrusted(shell) {
		return ""
	}
	// By its path, since a profile may put a project's folder first.
	printenv, found := LookTrusted(path, "printenv")
	if !found || strings.ContainsAny(printenv, `'\`) {
		return ""
	}
	var out bytes.Buffer
	// Interactive too, since version managers install themselves in the rc file.
	cmd := exec.Command(shell, "-l", "-i", "-c", `echo '<belay-path>'; `+quoteIfNeeded(printenv)+` PATH; echo '</belay-path>'`)
	// Not in a project, whose virtualenv or .envrc a profile may load.
	if home, err := os.UserHomeDir(); err == nil && !paths.IsGone(home) {
		cmd.Dir = home
	}
	cmd.Env, cmd.Stdout, cmd.WaitDelay = append(redact.Environ(), "PATH="+path), &out, 50*time.Millisecond
	group, err := proc.Start(cmd)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), shellTimeout)
	defer cancel()
	select {
	case <-group.Exited():
	case <-ctx.Done():
		group.Stop(ctx)
	}
	if match := taggedPath.FindSubmatch(out.Bytes()); match != nil {
		return string(match[1])
	}
	return ""
}

// quoteIfNeeded leaves a plain path bare: some shells take a quoted first word for text.
func quoteIfNeeded(path string) string {
	if strings.ContainsAny(path, " \t\n\"$&;|<>()*?[]{}#~!`") {
		return "'" + path + "'"
	}
	return path
}
