package main

import (
	"fmt"
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/process/runner/launcher"
)

// howToAllowNamespaces names the command that lifts what keeps belay from making user namespaces.
func howToAllowNamespaces() string {
	is := func(setting, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting, ".", "/")) // few kernels have all of them
		return strings.TrimSpace(string(text)) == value
	}
	set := func(setting string) string {
		return "Turn it on with:\necho " + setting + " | sudo tee /etc/sysctl.d/60-belay.conf && sudo sysctl -p /etc/sysctl.d/60-belay.conf"
	}
	switch {
	case is("user.max_user_namespaces", "0"):
		return set("user.max_user_namespaces=16384")
	case is("kernel.unprivileged_userns_clone", "0"):
		return set("kernel.unprivileged_userns_clone=1")
	case is("kernel.apparmor_restrict_unprivileged_userns", "1"):
		return "Turn it on with:\n" + appArmorCommand(launcher.Self())
	}
	return "In a container, its seccomp or AppArmor profile must allow them."
}

// appArmorCommand returns the command that lets just this program make user namespaces.
func appArmorCommand(program string) string {
	profile := fmt.Sprintf(`abi <abi/4.0>, profile belay %q flags=(unconfined) { userns, }`, program)
	quoted, _ := syntax.Quote(profile, syntax.LangPOSIX) // %q has left no control character
	return "echo " + quoted + " | sudo tee /etc/apparmor.d/belay && sudo apparmor_parser -r /etc/apparmor.d/belay"
}
