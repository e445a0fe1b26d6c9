package confine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// seatbeltArgs returns the options of macOS's sandbox-exec for a profile. The last rule that matches wins.
// Paths are passed as parameters, so that none is parsed as a rule.
func seatbeltArgs(profile Profile) []string {
	var (
		rules = []string{"(version 1)", "(allow default)", "(deny file-write*)"}
		args  []string
	)
	each := func(rule string, paths []string) {
		for _, path := range paths {
			name := "P" + strconv.Itoa(len(args)/2)
			rules = append(rules, fmt.Sprintf(rule, `(param "`+name+`")`))
			args = append(args, "-D", name+"="+path)
		}
	}
	each("(allow file-write* (literal %s))", []string{"/dev/null", "/dev/zero", "/dev/ptmx", "/dev/tty", "/dev/dtracehelper"})
	// The system gives that extension for the terminals that the command opens itself, and not for the user's.
	rules = append(rules, `(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))`)
	each("(allow file-write* (subpath %s))", append([]string{"/dev/fd"}, profile.Writable...))
	// A folder sorts before what it holds, so the deepest path decides.
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(profile.Hidden, profile.Shown)))) {
		switch {
		case slices.Contains(profile.Hidden, path):
			each("(deny file-read-data file-write* (subpath %s))", []string{path})
		case slices.Contains(profile.Writable, path):
			each("(allow file-read-data file-write* (subpath %s))", []string{path})
		default:
			each("(allow file-read-data (subpath %s))", []string{path})
		}
	}
	each("(deny file-write* (subpath %s))", profile.ReadOnly)
	each("(deny file-write-unlink (literal %s))", profile.Pinned)

	// Through these, a command could have another process start a program for it.
	rules = append(rules, "(deny appleevent-send lsopen job-creation)", "(deny mach-lookup)",
		`(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership" `+
			`"com.apple.bsd.dirhelper" "com.apple.system.logger" "com.apple.system.notification_center" "com.apple.trustd.agent"))`)
	rules = append(rules, "(deny signal)", "(allow signal (target same-sandbox))")
	// Through either of these, a command could read the variables of the user's programs, with their keys.
	rules = append(rules, `(deny sysctl-read (sysctl-name-regex #"procargs"))`,
		"(deny process-info-pidinfo)", "(allow process-info-pidinfo (target same-sandbox))")
	if profile.RunsPS {
		rules = append(rules, `(allow process-exec (with no-sandbox) (literal "/bin/ps"))`)
	}
	if profile.Network != AllNetworks {
		rules = append(rules, "(deny network*)")
		each("(allow network* (subpath %s))", profile.Sockets)
	}
	if profile.Network == Loopback {
		rules = append(rules, `(allow network-bind network-inbound (local ip "localhost:*"))`)
		for _, port := range profile.Ports {
			rules = append(rules, fmt.Sprintf(`(allow network-outbound (remote ip "localhost:%d"))`, port))
		}
	}
	return append(args, "-p", strings.Join(rules, "\n"))
}
