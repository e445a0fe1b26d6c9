//go:build unix

package mcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
)

// shellServer shakes hands after a banner and lists "work". Then it runs the script.
func shellServer(script string) config.Server {
	const start = `answer() { read -r line; printf '%s{"jsonrpc":"2.0",%s,%s}\n' "$2" "$(echo "$line" | grep -o '"id":[^,]*')" "$1"; }
answer '"error":{"code":-32601,"message":"no"}' "$(printf '\357\273\277')"
printf 'Ready\n{"level":"info"}\n'
answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}'
read -r initialized
answer '"result":{"tools":[{"name":"work"}]}'
`
	return config.Server{Command: []string{"sh", "-c", start + script}}
}

func TestABannerWithoutANewlineCostsNoReply(t *testing.T) {
	for _, banner := range []string{"working... ", `{"level":"info"}`, `step {1/2} "`} {
		s := shellServer(`answer '` + worked + `' '` + banner + `'; read -r next`)
		s.Timeout = 5 * time.Second
		connect(t, newOptions(t), Entry{Server: s}).works("worked")
	}
}

func TestALoggedRequestIsNotTheServersOwn(t *testing.T) {
	s := shellServer(`echo 'got {"jsonrpc":"2.0","id":1,"method":"ping"}'; echo 'got {"jsonrpc":"2.0","id":2,"method":"ping","params":{"result":1}}'
answer '` + worked + `'; answer '` + worked + `'; read -r next`)
	r := connect(t, newOptions(t), Entry{Server: s})
	r.works("worked")
	r.works("worked") // an answer to a ping would have used this one up
}

func TestAServerThatStopsReadingTimesOut(t *testing.T) {
	s := shellServer("exec sleep 600")
	s.Timeout = 50 * time.Millisecond
	moreThanAPipeHolds := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	contains(t, connect(t, newOptions(t), Entry{Server: s}).call("p__work", moreThanAPipeHolds), "timed out")
}

func TestTheEndOfStderrExplainsADeath(t *testing.T) {
	t.Setenv("NOT_GIVEN", "x")
	s := shellServer(`read -r call; yes noise | head -n 100000 >&2; echo "given=$GIVEN other=$NOT_GIVEN." >&2; exit 3`)
	s.Env = map[string]string{"GIVEN": "x"}
	got := connect(t, newOptions(t), Entry{Server: s}).call("p__work", "{}")
	if contains(t, got, "outcome is unknown", "given=x other=."); len(got) > 3<<10 {
		t.Errorf("the error has %d bytes", len(got))
	}
}

func TestAServerGetsProxiesAndAuthorities(t *testing.T) {
	t.Setenv("no_proxy", "localhost")
	t.Setenv("NODE_EXTRA_CA_CERTS", "/ca.pem")
	t.Setenv("all_proxy", "inherited")
	s := shellServer(`read -r call; echo "$no_proxy $NODE_EXTRA_CA_CERTS ${all_proxy:-$ALL_PROXY}." >&2; exit 3`)
	s.Env = map[string]string{"ALL_PROXY": "own"}
	contains(t, connect(t, newOptions(t), Entry{Server: s}).call("p__work", "{}"), "localhost /ca.pem own.")
}

func TestAServerGetsTimeToEndOnAClosedStdin(t *testing.T) {
	opts := newOptions(t)
	s := shellServer(`cat >/dev/null; sleep 0.1; : >saved`)
	connect(t, opts, Entry{Server: s}).Close(t.Context())
	if _, err := os.Stat(filepath.Join(opts.Dir, "saved")); err != nil {
		t.Error(err)
	}
}
