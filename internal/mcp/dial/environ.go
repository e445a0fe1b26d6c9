package dial

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

var (
	inherited = []string{"HOME", "USER", "LANG", "TERM", "SHELL", "TMPDIR", "LOGNAME", "LANGUAGE", "TZ"}
	// forDesktop let a server open a window, as one that drives a browser does.
	forDesktop = []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "BROWSER", "PLAYWRIGHT_BROWSERS_PATH", "WSL_DISTRO_NAME", "WSL_INTEROP", "__CF_USER_TEXT_ENCODING"}
	onWindows  = []string{
		"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
		"PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
	}
	// forNetwork are the variables for proxies and certificate authorities. They count in upper or lower
	// case.
	forNetwork = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
		"NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_NOPROXY", "NPM_CONFIG_CAFILE",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "DENO_CERT",
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "UV_NATIVE_TLS",
	}
)

// childEnv keeps the user's secrets from a server that was not given them.
func childEnv(own map[string]string) []string {
	var env []string
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); inherits(name, own) {
			env = append(env, pair)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

func inherits(name string, own map[string]string) bool {
	upper := strings.ToUpper(name)
	switch {
	case slices.Contains(forNetwork, upper):
		// An inherited https_proxy would win over the server's own HTTPS_PROXY.
		_, hasUpper := own[upper]
		_, hasLower := own[strings.ToLower(name)]
		return !hasUpper && !hasLower
	case runtime.GOOS == "windows":
		return slices.Contains(inherited, upper) || slices.Contains(onWindows, upper) || slices.Contains(forDesktop, upper)
	}
	return slices.Contains(inherited, name) || slices.Contains(forDesktop, name) || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_")
}
