package conversation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// A rig is a conversation with a [billingProvider] in memory. It needs a synctest bubble.
type rig struct {
	*Conversation
	t        *testing.T
	journal  *journal.Journal
	provider *billingProvider
	calls    int
}

// newRig lets change set the limits and the options.
func newRig(t *testing.T, change func(*config.Limits, *Options), tiers ...config.PriceTier) *rig {
	provider := &billingProvider{expiry: map[[sha256.Size]byte]time.Time{}}
	price := &config.Price{Input: inputPrice, Output: outputPrice, CacheRead: readPrice, CacheWrite: writePrice, Tiers: tiers}
	r := newRigWith(t, provider, func(s *config.Settings, opts *Options) {
		s.Model, s.Providers = "anthropic/claude-sonnet-5-5", map[string]config.Provider{"anthropic": {
			BaseURL: "http://127.0.0.1:9", APIKey: "key-of-the-test", Models: map[string]config.Model{"claude-sonnet-5-5": {Price: price}},
		}}
		if change != nil {
			change(&s.Limits, opts)
		}
	})
	r.provider = provider
	return r
}

// newRigWith sends all requests to another provider, which change must name in the settings.
func newRigWith(t *testing.T, provider http.Handler, change func(*config.Settings, *Options)) *rig {
	r := &rig{t: t}
	server := httptest.NewTestServer(t, provider)
	usual := http.DefaultTransport
	http.DefaultTransport = server.Client().Transport
	t.Cleanup(func() { http.DefaultTransport = usual })
	dirs, err := config.HomeDirs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r.journal, _ = journaltest.New(t)
	opts := Options{
		Journal: r.journal, Folder: t.TempDir(), Workspace: func() Workspace { return Workspace{} }, MayPay: func() bool { return true },
		HasUnread: func(*journal.Tx) bool { return false }, Spent: func(session.SideRequest) {}, IsUnwatched: func() bool { return false },
	}
	opts.Env = environment.New(environment.Options{Dirs: dirs, Dir: t.TempDir(), Discovered: func() {}, Override: func(s config.Settings) config.Settings {
		change(&s, &opts)
		return s
	}})
	t.Cleanup(opts.Env.Close)
	opts.Env.Load()
	r.Conversation = New(opts)
	t.Cleanup(r.Close)
	return r
}

func inBubble(name string, t *testing.T, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// words returns a text of about so many tokens, which starts with a label.
func words(label string, tokens int) string {
	return label + " " + strings.Repeat("and so on. ", tokens*4/11)
}

func offerTools(*model.Model) []model.Tool {
	return []model.Tool{{Name: "read", Description: words("Reads", 3000), Schema: json.RawMessage(`{"type":"object"}`)}}
}

func (r *rig) prompt(text string) { r.journal.Record(session.Prompt{Content: session.Plain(text)}) }

// step asks the model, whose reply is billed as so many tokens.
func (r *rig) step(output int) {
	r.t.Helper()
	r.provider.change(func() { r.provider.output = output })
	if _, err := r.Step(r.t.Context(), offerTools); err != nil {
		r.t.Fatal(err)
	}
}

// start takes a step whose reply calls a tool with an argument of this size, and returns the call's ID.
func (r *rig) start(tool string, argument int) string {
	r.t.Helper()
	r.step(argument + 20)
	r.calls++
	id := fmt.Sprintf("c%d", r.calls)
	input := fmt.Sprintf(`{"path":"%s.txt","text":%q}`, id, words("argument-of-"+id, argument))
	r.journal.Record(session.ToolCall{ID: id, Name: tool, Input: input}, session.CallStarted{Call: id})
	return id
}

func (r *rig) finish(id string, result int) {
	r.journal.Record(session.ToolResult{Call: id, State: session.Completed, Content: session.Plain(words("result-of-"+id, result))})
}

func (r *rig) call(tool string, argument, result int) string {
	r.t.Helper()
	id := r.start(tool, argument)
	r.finish(id, result)
	return id
}

func (r *rig) endTurn() {
	r.t.Helper()
	r.step(50)
	r.journal.Record(session.TurnEnd{Reason: session.StopDone})
}

// last returns the newest request.
func (r *rig) last() (request billedRequest) {
	r.provider.change(func() { request = r.provider.requests[len(r.provider.requests)-1] })
	return request
}

func (r *rig) state() fold.State {
	return journal.Get(r.journal, func(tx *journal.Tx) fold.State { return tx.State })
}

// expect checks that a text has each phrase, and lacks those that start with "!".
func expect(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if bare, isAbsent := strings.CutPrefix(phrase, "!"); strings.Contains(text, bare) == isAbsent {
			t.Errorf("%s does not meet %.100q", what, phrase)
		}
	}
}
