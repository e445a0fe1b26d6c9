package sandbox

import (
	"cmp"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/sandbox/namespace"
	"github.com/belay/belay/internal/sandbox/proxy"
)

// egress is how connections leave a session's private loopback: the proxy, and ports that are forwarded to
// the same ports on this machine.
type egress struct {
	listen    func(port int) (net.Listener, error)
	proxy     *proxy.Server
	proxyPort int
	settings  config.Sandbox
	forwards  map[int]*proxy.Forward
}

func openEgress(listen func(port int) (net.Listener, error), g *gate, settings func() config.Sandbox) (*egress, error) {
	listener, err := listen(namespace.ProxyPort)
	if err != nil {
		return nil, err
	}
	rules := proxy.Rules{Admit: g.admit, Trusted: func(name string) bool { return listsHost(settings(), name) }}
	return &egress{listen: listen, proxy: proxy.Serve(listener, rules), proxyPort: listener.Addr().(*net.TCPAddr).Port, forwards: map[int]*proxy.Forward{}}, nil
}

func listsHost(settings config.Sandbox, name string) bool {
	return slices.ContainsFunc(settings.Hosts, func(h config.AllowedHost) bool {
		host, _ := h.Rule().Host()
		return host == name
	})
}

// localPorts returns sandbox.ports, and the ports of the entries in sandbox.hosts that name localhost.
func localPorts(settings config.Sandbox) (ports []int) {
	for _, port := range settings.Ports {
		ports = append(ports, int(port))
	}
	for _, h := range settings.Hosts {
		host, port := h.Rule().Host()
		if n, err := strconv.Atoi(port); err == nil && n > 0 && (host == "localhost" || host == "127.0.0.1") {
			ports = append(ports, n)
		}
	}
	return ports
}

// sync brings the ports in line with the settings. Without namespaces they need no forwarding.
func (e *egress) sync(settings config.Sandbox) {
	e.settings = settings
	if !confine.Proven().Namespaces {
		return
	}
	wanted := localPorts(settings)
	for port, forward := range e.forwards {
		if !slices.Contains(wanted, port) {
			forward.Close()
			delete(e.forwards, port)
		}
	}
	for _, port := range wanted {
		if e.forwards[port] != nil {
			continue
		}
		listener, err := e.listen(port)
		if err != nil { // a command is using the port; the next command tries again
			slog.Warn("a port of sandbox.ports is not forwarded", "port", port, "error", err)
			continue
		}
		e.forwards[port] = proxy.ForwardTo(listener, net.JoinHostPort("localhost", strconv.Itoa(port)))
	}
}

func (e *egress) ports() []int { return append(localPorts(e.settings), e.proxyPort) }

// environment names the proxy in every variable that package managers read. given is the command's environment.
func (e *egress) environment(given []string) (env []string) {
	lookUp := func(name string) string {
		for _, variable := range slices.Backward(given) {
			if value, found := strings.CutPrefix(variable, name+"="); found {
				return value
			}
		}
		return ""
	}
	port := strconv.Itoa(e.proxyPort)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		env = append(env, name+"=http://127.0.0.1:"+port, strings.ToLower(name)+"=http://127.0.0.1:"+port)
	}
	direct := strings.Join(e.directHosts(), ",")
	env = append(env, "NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1")
	java := "-Dhttp.proxyHost=127.0.0.1 -Dhttps.proxyHost=127.0.0.1 -Dhttp.proxyPort=" + port + " -Dhttps.proxyPort=" + port +
		" -Daether.connector.http.useSystemProperties=true" // Maven ignores the others without it
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS"} {
		env = append(env, name+"="+strings.TrimSpace(lookUp(name)+" "+java))
	}
	// These timeouts are long, because a connection waits while the user is asked.
	for _, name := range []string{"PIP_DEFAULT_TIMEOUT", "UV_HTTP_TIMEOUT", "CARGO_HTTP_TIMEOUT"} {
		env = append(env, name+"="+cmp.Or(lookUp(name), "600"))
	}
	return env
}

// directHosts returns the names that bypass the proxy and reach the session's own loopback. A name in
// sandbox.hosts is left out, since there it means this machine.
func (e *egress) directHosts() []string {
	return slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, func(name string) bool {
		return slices.ContainsFunc(e.settings.Hosts, func(h config.AllowedHost) bool {
			host, port := h.Rule().Host()
			return host == name && port == "" || strings.HasSuffix(host, "."+name)
		})
	})
}

func (e *egress) close() {
	e.proxy.Close()
	for _, forward := range e.forwards {
		forward.Close()
	}
}
