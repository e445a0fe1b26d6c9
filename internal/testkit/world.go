// Package testkit owns the three parties around belay in a test: an [Editor]
// on real pipes, a scripted [Model] on real HTTP, and an MCP [Server] that the
// test steers. A [World] holds them together with a scratch home.
//
// The parties also watch for what no test should have to ask about: a message
// that breaks ACP's schema, a history that a provider would refuse, a data
// race. [World.Close] reports those faults.
//
// A package that uses the kit calls [Main] from its TestMain.
package testkit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A World is the surroundings of one test. Its own methods are for one goroutine.
type World struct {
	Binary string   // the belay program
	Home   string   // BELAY_HOME
	Env    []string // all of belay's environment, so that no real key gets in
	Model  *Model
	V2     bool // editors that start from now on speak ACP v2

	faults    faults
	osv       *httptest.Server
	processes []*Process
	editors   []*Editor
	servers   []*Server
}

// NewWorld sets up a home under dir, with settings that name the scripted model.
func NewWorld(dir string) (*World, error) {
	binary, err := buildOnce()
	if err != nil {
		return nil, err
	}
	w := &World{Binary: binary, Home: filepath.Join(dir, "home")}
	w.osv = httptest.NewServer(http.HandlerFunc(serveOSV))
	w.Env = []string{
		"BELAY_HOME=" + w.Home,
		"HOME=" + w.Home,
		"PATH=" + os.Getenv("PATH"),
		"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"OSV_ENDPOINT=" + w.OSV(),
		"BELAY_READY_LANGUAGE_SERVERS=off", // whatever this machine has installed
		"GORACE=atexit_sleep_ms=0",
	}
	if err := os.MkdirAll(w.Home, 0o700); err != nil {
		return nil, err
	}
	w.Model = newModel(&w.faults)
	return w, w.WriteSettings(w.ModelSettings())
}

// OSV returns the address of the stand-in for OSV.
func (w *World) OSV() string { return w.osv.URL }

// serveOSV stands in for OSV, so that no test asks the real one. It lists the
// package "malware" and no other.
func serveOSV(w http.ResponseWriter, r *http.Request) {
	if query, _ := io.ReadAll(r.Body); strings.Contains(string(query), `"name":"malware"`) {
		fmt.Fprint(w, `{"vulns": [{"id": "MAL-0000-1"}]}`)
		return
	}
	fmt.Fprint(w, "{}")
}

// ModelSettings is the YAML that offers the scripted model as local/coder, the
// default, and as local/other.
func (w *World) ModelSettings() string {
	return fmt.Sprintf(`model: local/coder
providers:
  local:
    type: openai-compat
    baseUrl: %s
    apiKey: %s
    models: {coder: {contextWindow: 100000000}, other: {contextWindow: 100000000}}
`, w.Model.URL(), ModelKey)
}

// WriteSettings replaces the user's config.yaml.
func (w *World) WriteSettings(yaml string) error {
	return os.WriteFile(filepath.Join(w.Home, "config.yaml"), []byte(yaml), 0o600)
}

func (w *World) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(w.Binary, args...)
	cmd.Dir, cmd.Env = dir, w.Env
	return cmd
}

// Close ends all that the world started, and returns the faults seen on the way.
func (w *World) Close() error {
	for _, e := range w.editors {
		e.ReadOn()
	}
	for _, p := range w.processes {
		if err := p.Kill(); err != nil {
			w.faults.addf("%w", err)
		}
		if strings.Contains(p.Stderr(), "DATA RACE") {
			w.faults.addf("belay has a data race:\n%s", p.Stderr())
		}
	}
	if err := w.endOrphans(); err != nil {
		w.faults.addf("%w", err)
	}
	for _, s := range slices.Backward(w.servers) {
		s.close()
	}
	w.Model.close()
	w.osv.Close()
	return errors.Join(w.faults.list...)
}

// Stderr returns what every belay process has written there, for a failure's report.
func (w *World) Stderr() string {
	var all strings.Builder
	for _, p := range w.processes {
		all.WriteString(p.Stderr())
	}
	return all.String()
}
