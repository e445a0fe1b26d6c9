package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/logintest"
)

// noBrowser names a program that does not exist, so that belay only prints the page.
const noBrowser = "BROWSER=no-browser-in-tests"

var loginPage = regexp.MustCompile(`Log in at:\s+(\S+)\s`)

// awaitPage returns the page that belay prints.
func awaitPage(output func() string) (string, error) {
	if err := testkit.Until("the page", func() bool { return loginPage.MatchString(output()) }); err != nil {
		return "", fmt.Errorf("%w in:\n%s", err, output())
	}
	return loginPage.FindStringSubmatch(output())[1], nil
}

func (s *scene) approve([]string) error {
	page, err := awaitPage(s.process.Stderr)
	if err == nil {
		logintest.Open(s.tb, logintest.Approve(s.tb, page))
	}
	return err
}

func (s *scene) chatGPT(args []string) error {
	switch args[0] {
	case "start":
		s.openAI = logintest.StartOpenAI(s.tb)
		return s.export([]string{login.StandInVariable + "=" + s.openAI.URL, noBrowser})
	case "say":
		s.openAI.Queue(logintest.Reply{Text: args[1]})
	case "call":
		s.openAI.Queue(logintest.Reply{Tool: args[1], Arguments: args[2]})
	case "limit":
		var limit logintest.Behaviour
		if args[1] != "off" {
			limit.LimitedUntil, limit.NamedReset = time.Now().Add(time.Hour), time.Duration(s.number(args[1]))*time.Second
		}
		s.openAI.Behave(limit)
	case "expire":
		s.openAI.Expire()
	case "revoke":
		s.openAI.Revoke()
	case "got":
		return s.match(args[1], s.openAI.Log)
	case "unseen":
		return s.tokensAreUnseen()
	default:
		return fmt.Errorf("unknown action %q", args[0])
	}
	return nil
}

func (s *scene) tokensAreUnseen() error {
	texts := map[string]string{"a request": s.openAI.Log(), "stderr": s.world.Stderr()}
	own := login.Plan{Secrets: config.Dirs{State: s.world.Home}.Secrets()}.Where()
	err := filepath.WalkDir(s.world.Home, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && path != own {
			data, _ := os.ReadFile(path) // it may have gone meanwhile
			texts[path] = string(data)
		}
		return nil
	})
	for where, text := range texts {
		for _, token := range s.openAI.Tokens() {
			if strings.Contains(text, token) {
				return fmt.Errorf("the token %s is in %s", token, where)
			}
		}
	}
	return err
}

// A loginRig is a world without a key, beside stand-ins for both services.
type loginRig struct {
	*rig
	openAI *logintest.OpenAI
}

func newLoginRig(t *testing.T) loginRig {
	r := loginRig{&rig{tb: t}, logintest.StartOpenAI(t)}
	var err error
	r.world, err = testkit.NewWorld(t.TempDir())
	r.must(err)
	t.Cleanup(func() { r.must(r.world.Close()) })
	r.world.Env = append(r.world.Env, login.StandInVariable+"="+r.openAI.URL, noBrowser)
	r.must(r.world.WriteSettings(fmt.Sprintf("providers: {openrouter: {baseUrl: %q}}\nmodel: chatgpt/gpt-6.1-sol\n", logintest.StartOpenRouter(t))))
	return r
}

func (r loginRig) start(args ...string) *testkit.Process {
	p, err := r.world.Start(r.tb.TempDir(), args...)
	r.must(err)
	return p
}

func (r loginRig) exits(p *testkit.Process, want int) {
	r.tb.Helper()
	if code, err := p.Wait(); err != nil || code != want {
		r.tb.Fatalf("the exit code is %d (%v):\n%s", code, err, p.Stderr())
	}
}

func (r loginRig) logIn() {
	p := r.start("login", "chatgpt", "--background")
	page, err := awaitPage(p.Stderr)
	r.must(err)
	logintest.Open(r.tb, logintest.Approve(r.tb, page))
	r.exits(p, 0)
}

func TestProcessesRefreshATokenOnce(t *testing.T) {
	r := newLoginRig(t)
	r.logIn()
	r.openAI.Expire()
	var all []*testkit.Process
	for range 5 {
		all = append(all, r.start("run", "hello"))
	}
	for _, p := range all {
		r.exits(p, 0)
	}
	if r.openAI.Count("refresh") != 1 || r.openAI.Count("refuse refresh") != 0 || r.openAI.Count("respond") != len(all) {
		t.Errorf("%.3000s", r.openAI.Log())
	}
}

// The answer with the new tokens is lost then, which no client can mend. The lock must not stay, and the user must be told what to do.
func TestAProcessThatIsKilledInARefresh(t *testing.T) {
	r := newLoginRig(t)
	r.logIn()
	r.openAI.Expire()
	victim := make(chan *testkit.Process, 1)
	r.openAI.Behave(logintest.Behaviour{Rotated: func() { _ = (<-victim).Kill() }})
	p := r.start("run", "hello")
	victim <- p
	r.exits(p, -1)
	r.openAI.Behave(logintest.Behaviour{})
	p = r.start("run", "hello")
	if _, err := p.Wait(); err != nil || !strings.Contains(p.Stderr(), "run `belay login chatgpt` again") {
		t.Fatalf("%v:\n%s", err, p.Stderr())
	}
	r.logIn()
	r.exits(r.start("run", "hello"), 0)
}
