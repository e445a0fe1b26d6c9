//go:build interop

package interop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

// The suite runs this test binary as its client, and belay runs it as its browser.
const (
	asClient  = "-as-client"
	asBrowser = "-as-browser"
)

func TestMain(m *testing.M) {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == asClient:
		err = actAsUser(args[1], args[2])
	case len(args) == 2 && args[0] == asBrowser:
		err = browse(args[1])
	default:
		testkit.Main(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// The suite fails if a scenario that the revision requires does.
func TestClientConformance(t *testing.T) {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	self, err := os.Executable()
	must(t, err)
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			runNode(t, append(os.Environ(), "TMPDIR="+t.TempDir()), "node_modules/@modelcontextprotocol/conformance/dist/index.js", "client",
				"--command", strings.Join([]string{self, asClient, world.Binary}, " "), "--requirements", revision, "--timeout", "120000")
		})
	}
}

// A brief is what a scenario tells its client.
type brief struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []toolCall
}

type toolCall struct {
	Name      string
	Arguments json.RawMessage
}

// A user has a scratch home whose one server is the scenario's. All that the
// server sees comes from belay.
type user struct {
	world   *testkit.World
	editor  *testkit.Editor
	session testkit.Session
	logins  int
}

// actAsUser calls each tool, reads each resource and gets each prompt.
func actAsUser(binary, url string) error {
	var told brief
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &told); err != nil {
		return err
	}
	u, err := newUser(binary, url, told)
	if err != nil {
		return err
	}
	defer u.editor.Kill() //nolint:errcheck // the scenario has seen all by then
	status, err := u.say("/mcp")
	if err != nil {
		return err
	}
	if told.ToolCalls == nil {
		told.ToolCalls = everyTool(status)
	}
	for _, call := range told.ToolCalls {
		arguments, _ := json.Marshal(call.Arguments) // it was JSON a moment ago
		if _, err := u.say(fmt.Sprintf("/tool peer__%s %s", call.Name, arguments)); err != nil {
			return err
		}
	}
	return u.browseOffers()
}

func everyTool(status string) (calls []toolCall) {
	_, line, _ := strings.Cut(status, "peer has: ")
	line, _, _ = strings.Cut(line, "```")
	line, _, _ = strings.Cut(line, "peer's last error")
	for _, name := range strings.Fields(strings.ReplaceAll(line, ",", " ")) {
		arguments := "{}"
		if name == "add_numbers" {
			arguments = `{"a": 2, "b": 3}`
		}
		calls = append(calls, toolCall{name, json.RawMessage(arguments)})
	}
	return calls
}

// browseOffers is for the one scenario that has resources and prompts.
func (u *user) browseOffers() error {
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") != "http-standard-headers" {
		return nil
	}
	listed, err := u.say("/tool peer__list_resources")
	for word := range strings.FieldsSeq(listed) {
		if strings.Contains(word, "://") && err == nil {
			_, err = u.say(fmt.Sprintf(`/tool peer__read_resource {"uri": %q}`, word))
		}
	}
	if err == nil {
		// There is no model to send the prompt to, so the turn fails after belay has got it.
		_, _ = u.say("/peer__test_prompt")
	}
	return err
}

func newUser(binary, url string, told brief) (*user, error) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	u := &user{world: &testkit.World{Binary: binary, Home: home, Env: []string{"BELAY_HOME=" + home, "HOME=" + home, "BROWSER=" + self + " " + asBrowser}}}
	// The suite compares the document's address as text; nobody fetches it.
	err = u.world.WriteSettings(fmt.Sprintf(`mcpServers:
  peer:
    url: %q
    oauth: {clientId: %q, clientSecret: %q, clientMetadataUrl: "https://conformance-test.local/client-metadata.json"}
`, url, told.ClientID, told.ClientSecret))
	if err != nil {
		return nil, err
	}
	if u.editor, err = u.world.Launch(home); err != nil {
		return nil, err
	}
	u.editor.User.Fill(json.RawMessage(`{"action": "accept", "content": {}}`))
	if err = u.editor.InitializeWithForms(); err == nil {
		u.session, err = u.editor.New(home)
	}
	return u, err
}

// say returns what a prompt adds to the screen. If belay asks for a login, the
// user logs in and says it again, but gives up in the end.
func (u *user) say(prompt string) (string, error) {
	const maxLogins = 3
	for {
		before := len(u.editor.Screen(u.session))
		_, err := u.editor.Prompt(u.session, prompt).Wait()
		_, shown, _ := strings.Cut(u.editor.Screen(u.session)[before:], prompt)
		fmt.Println(prompt, shown)
		if err != nil || !strings.Contains(shown, "belay mcp login") || strings.Contains(shown, " connected ") {
			return shown, err
		}
		if u.logins++; u.logins > maxLogins {
			return shown, errors.New("belay still asks for a login")
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		login := exec.CommandContext(ctx, u.world.Binary, "mcp", "login", "peer")
		login.Env, login.Stdout, login.Stderr = u.world.Env, os.Stdout, os.Stderr
		err = login.Run()
		if cancel(); err != nil {
			return shown, fmt.Errorf("belay mcp login: %w", err)
		}
	}
}

// browse follows a page's redirects, and stays on this machine.
func browse(page string) error {
	onLoopback := func(r *http.Request, _ []*http.Request) error {
		if host := r.URL.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return fmt.Errorf("%s is not on this machine", host)
		}
		return nil
	}
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, page, nil)
	if err == nil {
		err = onLoopback(request, nil)
	}
	if err != nil {
		return err
	}
	reply, err := (&http.Client{CheckRedirect: onLoopback}).Do(request)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
