package host

import (
	"context"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/belay/belay/internal/process/loginpath"
)

// ShutdownRisk says what on this machine would kill a host, and how to prevent it. It is empty if no such
// risk is known.
func ShutdownRisk(ctx context.Context) string {
	switch runtime.GOOS {
	case "windows":
		return "Zed puts its agents in a job object, which ends a host and its commands with the thread or the editor.\n" +
			"The next load carries the turn on. Start long work with `belay run --detach` in a terminal outside Zed."
	case "darwin":
		return ""
	}
	return logindRisk(askLogind(ctx))
}

// askLogind returns the property KillUserProcesses as busctl prints it. Reading logind's configuration
// would not do, since the default is chosen when systemd is built.
func askLogind(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "busctl", "get-property", "org.freedesktop.login1", "/org/freedesktop/login1",
		"org.freedesktop.login1.Manager", "KillUserProcesses")
	loginpath.UseTrusted(cmd)
	out, _ := cmd.Output() // without logind there is no risk
	return string(out)
}

func logindRisk(property string) string {
	if strings.TrimSpace(property) != "b true" {
		return ""
	}
	return "logind has KillUserProcesses=yes, so logging out or losing an SSH link ends a host and its commands.\n" +
		"Run `loginctl enable-linger`, and launch belay as `systemd-run --user --scope belay acp --keep-working`."
}
