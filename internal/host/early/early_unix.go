//go:build unix

package early

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/process/runner/launcher"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != "acp" || !wanted(os.Args[2:]) {
		return
	}
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return
	}
	defer theirOut.Close()
	stderr, theirErr, err := os.Pipe()
	if err != nil {
		return
	}
	defer theirErr.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return
	}
	defer null.Close()
	self := launcher.Self()
	attr := &os.ProcAttr{Files: []*os.File{null, theirOut, theirErr}, Sys: &syscall.SysProcAttr{Setsid: true}}
	if process, err := os.StartProcess(self, append([]string{self, launcher.Marker, "host"}, os.Args[2:]...), attr); err == nil {
		Started = &Host{process, stdout, stderr}
	}
}

func wanted(flags []string) bool {
	if slices.Contains(flags, "login") || slices.Contains(flags, "--keep-working=false") {
		return false
	}
	if slices.Contains(flags, "--keep-working") {
		return true
	}
	settings, _ := os.ReadFile(settingsFile()) // then the guess is no
	_, value, _ := strings.Cut(string(settings), "keepWorking")
	return strings.HasPrefix(strings.TrimLeft(value, `": `), "true")
}

func settingsFile() string {
	if home := os.Getenv("BELAY_HOME"); home != "" {
		return home + "/config.yaml"
	}
	if config := os.Getenv("XDG_CONFIG_HOME"); config != "" {
		return config + "/belay/config.yaml"
	}
	return os.Getenv("HOME") + "/.config/belay/config.yaml"
}
