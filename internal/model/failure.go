package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/belay/belay/internal/redact"
)

// A failure reads well and holds no secret. Its cause may do neither.
type failure struct {
	message string
	cause   error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func (m *Model) failure(message string, cause error) error {
	return &failure{redact.String(redact.Terminal(m.provider.name + "/" + m.id + ": " + message)), cause}
}

func (m *Model) refusal(status int, body []byte) string {
	message := fmt.Sprintf("the provider answered %d: %s", status, cmp.Or(complaint(body), http.StatusText(status)))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return message + "; check " + m.provider.keySource
	case status == http.StatusNotFound || status < http.StatusBadRequest:
		return message + "; check the model's name and the provider's baseUrl"
	case status == http.StatusTooManyRequests:
		return message + "; wait and try again, or check the account's quota"
	case status >= http.StatusInternalServerError:
		return message + "; try again"
	}
	return message
}

// complaint finds the message in a server's error, whatever its shape.
func complaint(body []byte) string {
	var text string
	var object struct{ Error, Message, Detail json.RawMessage }
	if json.Unmarshal(body, &object) == nil {
		for _, inner := range []json.RawMessage{object.Error, object.Message, object.Detail} {
			if present(inner) {
				return complaint(inner)
			}
		}
	}
	if json.Unmarshal(body, &text) != nil {
		text = string(body)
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
	return fmt.Errorf("the provider broke off: %s; try again", complaint(report))
}
