package confine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// seatbeltArgs returns the options of macOS's sandbox-exec for a plan. The last rule
// that matches wins. Paths are parameters, so that none is read as part of the profile.
func seatbeltArgs(plan Plan) []string {
	var (
		profile = []string{"(version 1)", "(allow default)", "(deny file-write*)"}
		args    []string
	)
	each := func(rule string, paths []string) {
		for _, path := range paths {
			name := "P" + strconv.Itoa(len(args)/2)
			profile = append(profile, fmt.Sprintf(rule, `(param "`+name+`")`))
			args = append(args, "-D", name+"="+path)
		}
	}
	each("(allow file-write* (literal %s))", []string{"/dev/null", "/dev/zero", "/dev/ptmx", "/dev/tty", "/dev/dtracehelper"})
	each("(allow file-write* (subpath %s))", append([]string{"/dev/fd"}, plan.Writable...))
	// A folder sorts before what it holds, so the deepest path decides.
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(plan.Hidden, plan.Shown)))) {
		switch {
		case slices.Contains(plan.Hidden, path):
			each("(deny file-read-data file-write* (subpath %s))", []string{path})
		case slices.Contains(plan.Writable, path):
			each("(allow file-read-data file-write* (subpath %s))", []string{path})
		default:
			each("(allow file-read-data (subpath %s))", []string{path})
		}
	}
	each("(deny file-write* (subpath %s))", plan.ReadOnly)
	each("(deny file-write-unlink (literal %s))", plan.Pinned)

	// Through these, a command could have another process start a program for it.
	profile = append(profile, "(deny appleevent-send lsopen job-creation)", "(deny mach-lookup)",
		`(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership" `+
			`"com.apple.bsd.dirhelper" "com.apple.system.logger" "com.apple.system.notification_center" "com.apple.trustd.agent"))`)
	if plan.Network != AllNetworks {
		profile = append(profile, "(deny network*)")
		each("(allow network* (subpath %s))", plan.Sockets)
	}
	if plan.Network == Loopback {
		profile = append(profile, `(allow network-bind network-inbound (local ip "localhost:*"))`)
		for _, port := range plan.Ports {
			profile = append(profile, fmt.Sprintf(`(allow network-outbound (remote ip "localhost:%d"))`, port))
		}
	}
	return append(args, "-p", strings.Join(profile, "\n"))
}
