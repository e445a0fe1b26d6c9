package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// A Failure is a request that got no answer. Its text is fit to show, and has no secret.
type Failure struct {
	Kind Kind
	// Wait is the provider's Retry-After, or the like, if it gives one.
	Wait time.Duration
	// Window is the context size that an overflow error names, or zero.
	Window int64
	// Quota is the number of tokens a minute that a rate limit names, or zero.
	Quota int64
	// Truncated is set for an overflow that the server has accepted, by dropping a part of the request.
	Truncated bool
	// Stalled is set if belay gave up waiting. Billed is set if the model had begun its work, which costs money.
	Stalled, Billed bool

	message  string
	wrongKey bool
	onPlan   bool
	filtered bool // the prompt was refused for its content
	reported bool // the provider has ended the stream with an error, as one that is overloaded does
	inBytes  bool // the overflow is of the request's bytes, and not its tokens
	// rules and images are what [Model.Repair] tries.
	rules  []string
	images blame
}

// A Kind classifies a failure by what might fix it.
type Kind int

// The kinds of failure.
const (
	Final       Kind = iota // only the user can fix it
	Temporary               // trying again
	Unreachable             // a retry may, if a server is just starting
	Overflow                // a shorter history would
	BadImage                // leaving the images out would
	PlanLimit               // waiting for the plan's reset would
)

func (f *Failure) Error() string { return f.message }

// Is matches [fault.ErrWrongKey] if another key might fix the failure, and on a plan [login.ErrLoggedOut] too.
func (f *Failure) Is(target error) bool {
	return f.wrongKey && (target == fault.ErrWrongKey || f.onPlan && target == login.ErrLoggedOut)
}

// failure names the model in err, and keeps its kind if it has one.
func (m *Model) failure(err error) *Failure {
	f := Failure{}
	if known, ok := errors.AsType[*Failure](err); ok {
		f = *known
	}
	f.onPlan = m.facts.OnPlan
	f.message = redact.String(redact.Terminal(m.Ref() + ": " + err.Error()))
	return &f
}

func temporary(format string, args ...any) *Failure {
	return &Failure{Kind: Temporary, message: fmt.Sprintf(format, args...)}
}

// pattern returns a case-insensitive regexp. It is compiled on first use, to keep launches fast.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expression) })
}

var (
	imageWords = pattern(`image|\bvision\b|multi-?modal`)
	quotaWords = pattern(`insufficient_quota|credit balance|insufficient (credits|balance)|billing_(hard_limit|not_active)`)
	keyWords   = pattern(`api[_ ]key`)
	// wrongKeyWords match a refusal of the key itself.
	wrongKeyWords = pattern(`authentication_error|(invalid|incorrect|expired|missing|revoked)[_ ](x-)?(api[_ -]?key|credentials|token\b)|` +
		`api[_ ]key[_ ](is |was |has )?(invalid|not valid|expired|revoked|reported)|security token .{0,40}(invalid|expired)|authentication failed|subscription_sharing_invalid_user`)
	// finalWords match an error within a stream that a retry would only repeat.
	finalWords = pattern(`(?-i)"(invalid_request_error|authentication_error|permission_error|not_found_error|invalid_prompt|INVALID_ARGUMENT)"|alidationException|"code":\s*40[0-4]\b|` +
		`subscription_sharing_(user_not_eligible|unsupported_capability|route_not_supported|invalid_user)`)
	// filterWords match the errors of Azure's and OpenRouter's content filters.
	filterWords = pattern(`"code":\s*"content_filter"|"flagged_input"|Your input was flagged`)
	retryDelay  = pattern(`"retryDelay":\s*"([\d.]+s)"`)
	// waitWords match "try again in 1m2.5s" and "retry after 20 seconds".
	waitWords = pattern(`(?:again|retry|wait)(?: in| after| for)? (?:((?:[\d.]+(?:ms|h|m|s))+)\b|([\d.]+) ?(millisecond|sec|min|hour))`)
	zeroQuota = pattern(`\blimit:? 0([^.\d]|\.\D|$)`)
	// These tell a refusal of some images from a refusal of all images.
	tooManyImages = pattern(`too many images|(at most|maximum of|up to|more than) \d+ image|image count|number of images`)
	largeImage    = pattern(`image.{0,80}(too (large|big)|exceed)`)
	damagedImage  = pattern(`(unsupported|invalid|corrupt(ed)?|not (a )?valid|(not|unable to|failed to) (process|decode|load|read)( the| input)?) image([^_]|$)|image.{0,60}(corrupt|not valid|valid image|media type)`)
)

func (m *Model) refusal(status int, header http.Header, body []byte) *Failure {
	f := &Failure{message: fmt.Sprintf("the provider answered %d: %s", status, cmp.Or(errorMessage(body), http.StatusText(status)))}
	f.filtered = (status == http.StatusBadRequest || status == http.StatusForbidden) && filterWords().Match(body)
	var advice string
	said := f.message
	if imageWords().MatchString(m.id) { // the name alone says nothing of what was refused
		said = strings.ReplaceAll(said, m.id, "")
	}
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || status == http.StatusInternalServerError || status == http.StatusForbidden {
		f.rules = remediesFor(body) // llama.cpp answers 500 when a template refuses
	}
	if (status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented) && !cannotSee(said) {
		f.rules = []string{useChat}
	}
	switch {
	case planLimitWords().Match(body):
		f.reachedPlanLimit(header, body)
	case notEligibleWords().Match(body):
		advice = "this ChatGPT account has no plan that other programs can use: run `belay login chatgpt --new-account`, or choose another model"
	case status == http.StatusTooManyRequests && zeroQuota().Match(body):
		advice = m.zeroQuotaAdvice()
	case overQuotaWords().Match(body):
		f.exceededQuota(body)
	case status == http.StatusPaymentRequired || quotaWords().Match(body):
		advice = "the account is out of credit or quota: see its billing page, or choose another model"
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusBadRequest && keyWords().Match(body):
		// A 403 may also be about a region, a model or a proxy.
		f.wrongKey, advice = status == http.StatusUnauthorized || wrongKeyWords().Match(body), "check "+m.provider.keySource
	case status == http.StatusTooManyRequests:
		f.Kind, f.Wait, advice = Temporary, retryAfter(header, body), "wait and try again, or check the account's quota"
		f.Quota = numberIn(body, minuteQuota())
	case isOverflow(body):
		f.overflowed(body)
	case status == http.StatusRequestEntityTooLarge || byteWords().Match(body):
		f.overflowedInBytes()
	case status < http.StatusInternalServerError && blameOf(said) != noImage:
		f.images = blameOf(said)
	case status == http.StatusNotFound && cannotSee(said): // OpenRouter's
		f.Kind = BadImage
	case status < http.StatusBadRequest:
		advice = checkNameAndAddress
	case status == http.StatusNotFound || status == http.StatusGone || strings.Contains(f.message, "model") && status == http.StatusBadRequest && !imageWords().MatchString(said):
		advice = m.unknownModelAdvice(body)
	case imageWords().MatchString(said) && status <= http.StatusInternalServerError: // llama.cpp answers 500 here
		f.Kind = BadImage
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusConflict:
		f.Kind, f.Wait, advice = Temporary, retryAfter(header, body), "try again"
	}
	if advice != "" {
		f.message += "; " + advice
	}
	return f
}

const checkNameAndAddress = "check the model's name (`belay models` lists them) and the provider's baseUrl"

func (m *Model) unknownModelAdvice(body []byte) string {
	if bytes.Contains(body, []byte("DeploymentNotFound")) {
		return "Azure knows a model by the name of your deployment: set `model: " + m.provider.name + "/NAME` in config.yaml"
	}
	return cmp.Or(m.retirementAdvice(), checkNameAndAddress)
}

func (m *Model) zeroQuotaAdvice() string {
	advice := "this key has no quota at all for the model, so waiting does not help: turn on billing, or choose another model"
	gemini, _ := builtinNamed(config.Google)
	usual := m.provider.kind.model
	if strings.Contains(m.id, "gemini") && !strings.Contains(m.id, "/") {
		usual = gemini.model // this model accepts free keys
	}
	if usual != "" && usual != m.id {
		advice += ", such as " + m.provider.name + "/" + usual
	}
	return advice
}

// blameOf returns which images a refusal is about, unless it is about all of them.
func blameOf(message string) blame {
	switch {
	case tooManyImages().MatchString(message):
		return olderImages
	case largeImage().MatchString(message):
		return largestImage
	case damagedImage().MatchString(message):
		return newestImage
	}
	return noImage
}

// cannotSee reports whether an error says that the model takes no images. It is for a status that does not
// blame the request's content.
func cannotSee(message string) bool {
	return imageWords().MatchString(message) && strings.Contains(strings.ToLower(message), "support")
}

func retryAfter(header http.Header, body []byte) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	forms := []string{header.Get("Retry-After-Ms") + "ms", value + "s"}
	if match := retryDelay().FindSubmatch(body); match != nil { // Google's
		forms = append(forms, string(match[1]))
	}
	if match := waitWords().FindSubmatch(body); match != nil {
		unit := map[string]string{"millisecond": "ms", "sec": "s", "min": "m", "hour": "h"}[strings.ToLower(string(match[3]))]
		forms = append(forms, string(match[1])+string(match[2])+unit)
	}
	for _, form := range forms {
		if d, err := time.ParseDuration(form); err == nil {
			return d
		}
	}
	return 0
}

// errorMessage finds the message in a server's error body, whatever its shape.
func errorMessage(body []byte) string {
	var text string
	var object struct {
		Error, Message, Detail json.RawMessage
		Metadata               struct{ Raw json.RawMessage } // OpenRouter's own message only says that the upstream provider failed
	}
	if json.Unmarshal(body, &object) == nil {
		for _, inner := range []json.RawMessage{object.Error, object.Metadata.Raw, object.Message, object.Detail} {
			if present(inner) {
				return errorMessage(inner)
			}
		}
	}
	if json.Unmarshal(body, &text) != nil {
		text = string(body)
	} else if strings.HasPrefix(text, "{") {
		return errorMessage([]byte(text))
	}
	// Redact first: half a secret would not be recognised.
	text = strings.Join(strings.Fields(redact.String(text)), " ")
	if limit := 400; len(text) > limit {
		text = plaintext.Head(text, limit) + "…"
	}
	return strings.TrimSuffix(text, ".")
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// streamError is the error for a failure that a stream reports midway.
func streamError(report []byte) error {
	f := temporary("the provider broke off: %s", errorMessage(report))
	f.reported, f.Wait, f.rules = true, retryAfter(nil, report), remediesFor(report)
	f.Quota = numberIn(report, minuteQuota())
	switch {
	case planLimitWords().Match(report):
		f.reachedPlanLimit(nil, report)
	case blameOf(f.message) != noImage:
		f.Kind, f.images = Final, blameOf(f.message)
	case overQuotaWords().Match(report) && !zeroQuota().Match(report):
		f.exceededQuota(report)
	case isOverflow(report):
		f.overflowed(report)
	case byteWords().Match(report):
		f.overflowedInBytes()
	case cannotSee(f.message):
		f.Kind = BadImage
	case finalWords().Match(report) && wrongKeyWords().Match(report):
		f.Kind, f.wrongKey = Final, true
	case quotaWords().Match(report) || zeroQuota().Match(report) || finalWords().Match(report):
		f.Kind = Final
	}
	return f
}
