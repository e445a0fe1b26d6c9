package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/login"
)

// IsPlan reports whether a provider's name stands for the user's ChatGPT plan. An entry of that name with an
// address or a type is an ordinary provider, so no setting can send the plan's tokens elsewhere.
func IsPlan(s config.Settings, name string) bool {
	entry := s.Providers[name]
	return name == config.ChatGPT && entry.Type == "" && entry.BaseURL == ""
}

// A plan is the part of a provider that a log-in gives it in the place of a key.
type plan struct {
	login.Plan
	profile login.Profile
	// loginID is that of the log-in with which the model was opened.
	loginID string
}

// usePlan completes the provider from the stored profile. Its address comes later, with the tokens.
func (p *provider) usePlan(stored login.Plan) error {
	p.stock, p.APIKey, p.keySource = true, "", "the login that `belay login chatgpt` stored"
	if !stored.Exists() {
		return fault.Of(ErrNoKey, errors.New("no login for chatgpt; run `belay login chatgpt`"))
	}
	p.plan, p.named = &plan{Plan: stored, profile: stored.Profile()}, true
	if served := p.plan.modelIDs(); len(served) > 0 && !slices.Contains(served, p.kind.model) {
		p.kind.model = served[0]
	}
	return nil
}

func (p *provider) unlockPlan(ctx context.Context) error {
	access, err := p.plan.Stored(ctx)
	if errors.Is(err, login.ErrLoggedOut) {
		return fault.Of(ErrNoKey, err)
	}
	p.BaseURL, p.plan.loginID = access.API, access.LoginID
	return err
}

func (p *plan) modelIDs() (ids []string) {
	for _, m := range p.profile.Models {
		ids = append(ids, m.ID)
	}
	return ids
}

// planWindow is the least context that a plan's models are known to have. It is far below theirs with a key.
const planWindow = 272_000

// planEfforts are the levels that the API takes. The plan's list also has some that only OpenAI's own programs know.
var planEfforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// describe sets the facts in which a model differs on the plan.
func (p *plan) describe(id string, f *Facts) {
	f.OnPlan, f.Price, f.priced, f.Window = true, config.Price{}, true, min(f.Window, planWindow)
	i := slices.Index(p.modelIDs(), id)
	if i < 0 {
		return
	}
	m := p.profile.Models[i]
	f.Name, f.Window = cmp.Or(m.Name, f.Name), cmp.Or(max(m.Window, 0), f.Window)
	if m.Inputs != nil {
		f.Images = slices.Contains(m.Inputs, "image")
	}
	if m.Levels != nil {
		f.Efforts, f.reasons = nil, true
	}
	for _, level := range m.Levels {
		if slices.Contains(planEfforts, level.Effort) {
			f.Efforts = append(f.Efforts, level.Effort)
		}
	}
}

// toolNamespace holds all tools, since a plan takes none outside a namespace.
const toolNamespace = "belay"

// planDialect is the Responses API, less what a plan refuses.
func planDialect() dialect {
	d := responsesDialect
	d.amend = func(m *Model, req Request) func(object) {
		usual := responsesDialect.amend(m, req)
		return func(body object) {
			usual(body)
			fitToPlan(body)
		}
	}
	return d
}

func fitToPlan(body object) {
	delete(body, "max_output_tokens")
	input := body.list("input")
	for _, item := range input {
		if item.is("role", "system") {
			item.set("role", "developer")
		} else if item.is("type", "function_call") {
			item.set("namespace", toolNamespace)
		}
	}
	body.set("input", input)
	if present(body["tools"]) {
		namespace := object{"tools": body["tools"]}
		namespace.set("type", "namespace")
		namespace.set("name", toolNamespace)
		namespace.set("description", "The tools of this session.")
		body.set("tools", []object{namespace})
	}
}

var errNoBackgroundConsent = errors.New("no one is watching this turn, and you have not allowed belay to use your ChatGPT plan in the background; " +
	"write again from an editor or the chat, or allow it with `belay login chatgpt --background`")

// askPlan is askWatched with the plan's token. A token can end before its time, so one that is refused is refreshed once.
func (m *Model) askPlan(ctx context.Context, req Request, x *exchange, a *answer) error {
	for refused := ""; ; refused = req.token {
		access, err := m.provider.plan.Fresh(ctx, refused)
		switch {
		case errors.Is(err, login.ErrLoggedOut):
			return &Failure{wrongKey: true, message: err.Error()}
		case err != nil:
			return temporary("%v", err)
		case access.API != m.provider.BaseURL:
			return &Failure{wrongKey: true, message: "the login is now at another service; send the message again"}
		case req.Unwatched && !access.Background:
			return errNoBackgroundConsent
		}
		req.token = access.Token
		if err := m.askWatched(ctx, req, x, a); x.status != http.StatusUnauthorized || refused != "" {
			return err
		}
	}
}

var (
	planLimitWords = pattern(`subscription_sharing_usage_limit_exceeded`)
	// notEligibleWords match the refusal of an account whose plan other programs cannot use.
	notEligibleWords = pattern(`subscription_sharing_user_not_eligible`)
)

// reachedPlanLimit takes the error that says so. OpenAI does not promise a time for the reset, so each usual form is tried.
func (f *Failure) reachedPlanLimit(header http.Header, body []byte) {
	type reset struct {
		At      int64 `json:"resets_at"`
		Seconds int32 `json:"resets_in_seconds"`
	}
	var report struct {
		reset       // in a stream
		Error reset // in a refusal
	}
	_ = json.Unmarshal(body, &report) // then it names no time
	named, wait := cmp.Or(report.Error, report.reset), retryAfter(header, body)
	if named.Seconds > 0 {
		wait = time.Duration(named.Seconds) * time.Second
	} else if named.At > 0 {
		wait = time.Until(time.Unix(named.At, 0))
	}
	when := "OpenAI does not say when it resets"
	if wait > 0 {
		when = "it resets " + time.Now().Add(wait).Format("on Mon 2 Jan at 15:04 MST")
	}
	f.Kind, f.Wait = PlanLimit, max(wait, 0)
	f.message = fmt.Sprintf("the ChatGPT plan has reached its limit, and %s; see %s, or choose another model", when, login.UsagePage)
}
