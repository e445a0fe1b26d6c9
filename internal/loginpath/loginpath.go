// Package loginpath owns the PATH that the user's terminal has. An editor that
// is started from a desktop passes on a bare one.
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
	"github.com/belay/belay/internal/proc"
	"github.com/belay/belay/internal/redact"
)

// patience bounds a profile that waits for input or the network.
const patience = 3 * time.Second

// Get returns the login shell's PATH, behind the folders that only this
// process has, such as a virtual environment's. The first call asks the shell.
var Get = sync.OnceValue(func() string {
	login := filepath.SplitList(ask(os.Getenv("SHELL")))
	own := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return slices.Contains(login, dir) })
	return strings.Join(append(own, login...), string(filepath.ListSeparator))
})

// The marks set the answer apart from whatever a profile prints.
var answer = regexp.MustCompile(`<belay-path>\s*(.+?)\s*</belay-path>`)

func ask(shell string) string {
	if shell == "" || runtime.GOOS == "windows" {
		return ""
	}
	var out bytes.Buffer
	// Interactive too, since version managers install themselves in the rc file.
	cmd := exec.Command(shell, "-l", "-i", "-c", `echo '<belay-path>'; printenv PATH; echo '</belay-path>'`)
	cmd.Env, cmd.Stdout, cmd.WaitDelay = redact.Environ(), &out, 50*time.Millisecond
	group, err := proc.Start(cmd)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	select {
	case <-group.Exited():
	case <-ctx.Done():
		group.Stop(ctx)
	}
	if match := answer.FindSubmatch(out.Bytes()); match != nil {
		return string(match[1])
	}
	return ""
}

// LookIn finds a program in a PATH's absolute folders, or from dir if its name
// is a path.
func LookIn(path, dir, name string) (program string, found bool) {
	folders := slices.DeleteFunc(filepath.SplitList(path), func(folder string) bool { return !filepath.IsAbs(folder) })
	if filepath.Base(name) != name {
		folders = []string{dir}
	}
	for _, folder := range folders {
		program = paths.From(folder, name)
		if full, err := exec.LookPath(program); err == nil {
			return full, true
		}
	}
	return program, false
}
