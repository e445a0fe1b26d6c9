package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/redact"
)

// A Failure is a request that brought no answer. It reads well and holds no secret.
type Failure struct {
	Kind Kind
	// Wait is how long the provider asks to be left alone, if it says.
	Wait time.Duration
	// Window is the size of the context that an overflow names, if it does.
	Window int64

	message  string
	filtered bool // the prompt was refused for its content
}

// A Kind says what might mend a failure.
type Kind int

// The kinds of failure.
const (
	Final       Kind = iota // only the user can
	Passing                 // trying again
	Unreachable             // trying again, if a server is just starting
	Overflow                // a shorter history
	BadImage                // leaving the images out
)

func (f *Failure) Error() string { return f.message }

// failure names the model in err, and keeps its kind if it has one.
func (m *Model) failure(err error) *Failure {
	f := Failure{}
	if known, ok := errors.AsType[*Failure](err); ok {
		f = *known
	}
	f.message = redact.String(redact.Terminal(m.Ref() + ": " + err.Error()))
	return &f
}

func passing(format string, args ...any) *Failure {
	return &Failure{Kind: Passing, message: fmt.Sprintf(format, args...)}
}

var (
	overflowWords = regexp.MustCompile(`(?i)context[_ ](length|size|window|limit)|prompt is too long|input is too long|request_too_large|` +
		`exceeds? the maximum number of tokens|maximum prompt length|too many (input )?tokens\W*$|reduce the length of the messages|` +
		`exceeded model token limit|prompt exceeds max length|range of input length should be|` +
		`(prompt|input) token(s| count)( of \d+)? exceeds? the (\w+ )?limit|tokens \+ .max_new_tokens. must be`)
	windowSize = regexp.MustCompile(`(?i)(?:"n_ctx":\s*|maximum (?:context|prompt) length is |tokens allowed \(|tokens > |context size \(|context length of (?:only )?|` +
		`context length \(|model token limit: |input length should be \[\d+, ?|token(?:s| count of \d+) exceeds? the (?:\w+ )?limit of |\+ .max_new_tokens. must be <= )(\d+)`)
	imageWords = regexp.MustCompile(`(?i)image|\bvision\b|multi-?modal`)
	quotaWords = regexp.MustCompile(`(?i)insufficient_quota|credit balance|insufficient (credits|balance)|billing_(hard_limit|not_active)`)
	keyWords   = regexp.MustCompile(`(?i)api[_ ]key`)
	// finalWords mark an error within a stream that would only come again.
	finalWords = regexp.MustCompile(`"(invalid_request_error|authentication_error|permission_error|not_found_error|invalid_prompt|INVALID_ARGUMENT|validationException)"|"code":\s*40[0-4]\b`)
	// filterWords are Azure's and OpenRouter's, for a prompt that they will not pass to the model.
	filterWords = regexp.MustCompile(`"code":\s*"content_filter"|"flagged_input"|Your input was flagged`)
	retryDelay  = regexp.MustCompile(`"retryDelay":\s*"([\d.]+s)"`)
)

func (m *Model) refusal(status int, header http.Header, body []byte) *Failure {
	f := &Failure{message: fmt.Sprintf("the provider answered %d: %s", status, cmp.Or(complaint(body), http.StatusText(status)))}
	f.filtered = (status == http.StatusBadRequest || status == http.StatusForbidden) && filterWords.Match(body)
	var advice string
	said := f.message
	if imageWords.MatchString(m.id) { // the name alone says nothing of what was refused
		said = strings.ReplaceAll(said, m.id, "")
	}
	switch {
	case status == http.StatusPaymentRequired || quotaWords.Match(body):
		advice = "the account is out of credit or quota: see its billing page, or choose another model"
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusBadRequest && keyWords.Match(body):
		advice = "check " + m.provider.keySource
	case status == http.StatusTooManyRequests:
		f.Kind, f.Wait, advice = Passing, retryAfter(header, body), "wait and try again, or check the account's quota"
	case status == http.StatusRequestEntityTooLarge || overflowWords.Match(body):
		f.overflowed(body)
	case status == http.StatusNotFound && cannotSee(said): // OpenRouter's
		f.Kind = BadImage
	case status == http.StatusNotFound || status < http.StatusBadRequest || strings.Contains(f.message, "model") && status == http.StatusBadRequest && !imageWords.MatchString(said):
		advice = "check the model's name (`belay models` lists them) and the provider's baseUrl"
	case imageWords.MatchString(said) && status <= http.StatusInternalServerError: // which is what llama.cpp answers
		f.Kind = BadImage
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusConflict:
		f.Kind, f.Wait, advice = Passing, retryAfter(header, body), "try again"
	}
	if advice != "" {
		f.message += "; " + advice
	}
	return f
}

// cannotSee is for an error whose status does not blame the request's content.
func cannotSee(message string) bool {
	return imageWords.MatchString(message) && strings.Contains(strings.ToLower(message), "support")
}

func (f *Failure) overflowed(body []byte) {
	f.Kind = Overflow
	if match := windowSize.FindSubmatch(body); match != nil {
		f.Window, _ = strconv.ParseInt(string(match[1]), 10, 32)
	}
}

func retryAfter(header http.Header, body []byte) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	forms := []string{header.Get("Retry-After-Ms") + "ms", value + "s"}
	if match := retryDelay.FindSubmatch(body); match != nil { // Google's
		forms = append(forms, string(match[1]))
	}
	for _, form := range forms {
		if d, err := time.ParseDuration(form); err == nil {
			return d
		}
	}
	return 0
}

// complaint finds the message in a server's error, whatever its shape.
func complaint(body []byte) string {
	var text string
	var object struct {
		Error, Message, Detail json.RawMessage
		Metadata               struct{ Raw json.RawMessage } // OpenRouter's own message only says that there is one
	}
	if json.Unmarshal(body, &object) == nil {
		for _, inner := range []json.RawMessage{object.Error, object.Metadata.Raw, object.Message, object.Detail} {
			if present(inner) {
				return complaint(inner)
			}
		}
	}
	if json.Unmarshal(body, &text) != nil {
		text = string(body)
	} else if strings.HasPrefix(text, "{") {
		return complaint([]byte(text))
	}
	// Redact first: half a secret would not be recognised.
	text = strings.Join(strings.Fields(redact.String(text)), " ")
	if limit := 400; len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.TrimSuffix(text, ".")
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// brokeOff is the error for a failure that a stream reports midway.
func brokeOff(report []byte) error {
	f := passing("the provider broke off: %s", complaint(report))
	switch {
	case overflowWords.Match(report):
		f.overflowed(report)
	case cannotSee(f.message):
		f.Kind = BadImage
	case quotaWords.Match(report) || finalWords.Match(report):
		f.Kind = Final
	}
	return f
}
