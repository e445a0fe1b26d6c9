package conversation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/testkit/logintest"
	"github.com/belay/belay/session"
)

// A planRig is a rig that has logged in to a plan, with consent to background use, and that no one watches.
type planRig struct {
	*rig
	openAI    *logintest.OpenAI
	isWatched atomic.Bool
	hasNews   atomic.Bool
}

// bringNews has something wait for the model until the next step.
func (r *planRig) bringNews() {
	r.journal.Update(func(tx *journal.Tx) {
		r.hasNews.Store(true)
		tx.Observe(func(_ *journal.Tx, record session.Record, _ *fold.OpenCall) {
			if _, isStep := record.Event.(session.StepStart); isStep {
				r.hasNews.Store(false)
			}
		})
		tx.Wake()
	})
}

// newPlanRig offers local/spare too, which always answers.
func newPlanRig(t *testing.T, change func(*config.Settings, *Options)) *planRig {
	r := &planRig{openAI: logintest.NewOpenAI(t, "http://127.0.0.1:9")}
	routes := http.NewServeMux()
	routes.Handle("/", r.openAI)
	routes.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) { sendReply(w) })
	r.rig = newRigWith(t, routes, func(s *config.Settings, opts *Options) {
		useChatModel(s, config.OpenAICompat)
		s.Model, opts.IsUnwatched = "chatgpt/gpt-6.1-sol", func() bool { return !r.isWatched.Load() }
		opts.HasUnread = func(*journal.Tx) bool { return r.hasNews.Load() }
		if change != nil {
			change(s, opts)
		}
	})
	t.Setenv(login.StandInVariable, r.openAI.URL)
	var address string
	plan, user := login.Plan{Secrets: r.opts.Env.Current().Settings.Secrets}, login.User{
		Visit: func(page string) { address = logintest.Approve(t, page) },
		Paste: func(context.Context) (string, error) { return address, nil },
	}
	if err := errors.Join(plan.Login(t.Context(), user, false), plan.AllowBackground(t.Context())); err != nil {
		t.Fatal(err)
	}
	r.prompt("Go")
	return r
}

// Limit: Log-in | an unwatched turn's wait at a plan's limit | 6 hours
func TestAPlansLimit(t *testing.T) {
	const week = 7 * 24 * time.Hour
	for name, c := range map[string]struct {
		lasts, named                 time.Duration
		inStream, isWatched, hasNews bool
		fallback                     string

		takes    time.Duration
		tries    int
		fails    string
		notified string
	}{
		"a reset that is named":      {lasts: 3 * time.Hour, named: 3 * time.Hour, takes: 3 * time.Hour, tries: 1, notified: "it resets on "},
		"one in a stream":            {lasts: time.Hour, named: time.Hour, inStream: true, takes: time.Hour, tries: 1, notified: "waits for the reset"},
		"one that is not named":      {lasts: 50 * time.Minute, takes: time.Hour, tries: 4, notified: "every 15 minutes"},
		"one that keeps being named": {lasts: 10 * time.Minute, named: time.Second, takes: 10*time.Minute + time.Second, tries: 11, notified: "waits for the reset"},
		"none in six hours":          {lasts: week, takes: 6 * time.Hour, tries: 25, fails: "has waited for six hours", notified: "does not say when"},
		"none, and a result arrives": {lasts: week, hasNews: true, takes: 6 * time.Hour, tries: 26, fails: "has waited for six hours", notified: "does not say when"},
		"one that is too far off":    {lasts: week, named: week, tries: 1, fails: "six hours at most", notified: "!waits"},
		"a watched turn":             {lasts: time.Hour, named: time.Hour, isWatched: true, tries: 1, fails: "it resets on ", notified: "!waits"},
		"a fallback":                 {lasts: week, isWatched: true, fallback: "local/spare", tries: 1, notified: "local/spare stands in"},
		"a fallback that fails too":  {lasts: week, fallback: "chatgpt/gpt-6-astra", takes: 6 * time.Hour, tries: 75, fails: "has waited for six hours", notified: "waits"},
	} {
		inBubble(name, t, func(t *testing.T) {
			r := newPlanRig(t, func(s *config.Settings, _ *Options) { s.FallbackModel = c.fallback })
			if c.hasNews {
				time.AfterFunc(100*time.Minute, r.bringNews)
			}
			r.isWatched.Store(c.isWatched)
			start := time.Now()
			r.openAI.Behave(logintest.Behaviour{LimitedUntil: start.Add(c.lasts), NamedReset: c.named, LimitsInStream: c.inStream})
			err := r.ask(t.Context())
			if (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) {
				t.Errorf("the step gave %v", err)
			}
			if took, tries := time.Since(start), r.openAI.Count("limit"); took != c.takes || tries != c.tries {
				t.Errorf("%d tries were refused in %v", tries, took)
			}
			told := r.told()
			expect(t, "the notices "+told, told, c.notified)
			if c.fallback == "" && strings.Count(told, "belay waits") > 1 {
				t.Errorf("the user was told more than once:\n%s", told)
			}
			if r.openAI.Count("refuse") > 0 {
				t.Errorf("a token was not refreshed in time:\n%s", r.openAI.Log())
			}
		})
	}
}

func TestAWaitForAPlanOutlastsALookAndEndsWithItsTurn(t *testing.T) {
	inBubble("stopped", t, func(t *testing.T) {
		r := newPlanRig(t, nil)
		r.openAI.Behave(logintest.Behaviour{LimitedUntil: time.Now().Add(10 * time.Hour)})
		time.AfterFunc(time.Hour, func() { r.isWatched.Store(true) })
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Hour+time.Minute)
		defer cancel()
		if err := r.ask(ctx); !errors.Is(err, context.DeadlineExceeded) || !journal.Get(r.journal, r.IsAtPlanLimit) {
			t.Fatalf("the step gave %v", err)
		}
		r.journal.Record(session.TurnEnd{Reason: session.StopCancelled})
		if journal.Get(r.journal, r.IsAtPlanLimit) {
			t.Error("the session still counts as waiting")
		}
		r.isWatched.Store(false)
		r.prompt("Again")
		if err := r.ask(t.Context()); err != nil {
			t.Errorf("the next turn did not get six hours of its own: %v", err)
		}
	})
}

func TestEveryKindOfRequestFitsAPlanAndCostsNothing(t *testing.T) {
	for _, ref := range []string{"chatgpt/gpt-6.1-sol", "chatgpt/plain"} {
		inBubble(ref, t, func(t *testing.T) {
			r := newPlanRig(t, func(s *config.Settings, _ *Options) { s.Model = ref })
			err := r.ask(t.Context())
			r.journal.Record(session.ToolCall{ID: "c", Name: "read", Input: "{}"}, session.CallStarted{Call: "c"})
			time.Sleep(2 * time.Hour) // in which a keep-alive would be sent, and the token ends
			r.finish("c", 10)
			err = errors.Join(err, r.ask(t.Context()))
			m, openErr := r.Models.Open(t.Context())
			if err := errors.Join(err, openErr); err != nil {
				t.Fatal(err)
			}
			_, err = r.SideRequest(t.Context(), m, "compaction", model.Request{System: "Sum up.", MaxTokens: 100, Messages: []fold.Message{{User: session.Plain("text")}}})
			if spent := r.state().Spent; err != nil || spent != 0 || r.openAI.Count("respond") != 3 || r.openAI.Count("refresh") != 1 {
				t.Errorf("got %v, for $%v, after\n%.2000s", err, spent, r.openAI.Log())
			}
		})
	}
}
