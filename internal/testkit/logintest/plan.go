package logintest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Reply is the plan's answer to one request: a text, or a call of Tool.
type Reply struct{ Text, Tool, Arguments string }

// Queue adds replies. Without one, the answer is "ok".
func (o *OpenAI) Queue(replies ...Reply) {
	o.locked(func() { o.script = append(o.script, replies...) })
}

// admits answers 401 to a request whose token is not valid now.
func (o *OpenAI) admits(w http.ResponseWriter, r *http.Request) bool {
	if time.Now().Before(o.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]) {
		return true
	}
	o.log = append(o.log, "refuse token")
	_ = answer(w, http.StatusUnauthorized, object{"detail": "Unauthorized"})
	return false
}

func (o *OpenAI) models(w http.ResponseWriter, r *http.Request) error {
	if !o.admits(w, r) {
		return nil
	}
	return answer(w, http.StatusOK, object{"models": []object{
		{"slug": "gpt-6-astra", "display_name": "Astra", "visibility": "list", "context_window": 500000,
			"supported_reasoning_levels": []object{{"effort": "medium"}, {"effort": "high"}, {"effort": "ultra"}}},
		{"slug": "gpt-6.1-sol", "display_name": "Sol", "visibility": "list"},
		{"slug": "plain", "visibility": "list"}, // a name by which no library knows that it reasons
		{"slug": "internal-review", "visibility": "hide"},
	}})
}

var forbiddenFields = strings.Fields(`background conversation max_output_tokens max_tool_calls metadata moderation multi_agent previous_response_id
	prompt prompt_cache_retention safety_identifier temperature top_logprobs top_p truncation user`)

// checkRequest returns the namespace of the request's tools.
func checkRequest(body []byte) (namespace string, err error) {
	var fields map[string]json.RawMessage
	var request struct {
		Input []struct{ Type, Role, Namespace string }
		Tools []struct {
			Type, Name, Description string
			Tools                   []struct{ Name string }
		}
	}
	if err := errors.Join(json.Unmarshal(body, &fields), json.Unmarshal(body, &request)); err != nil {
		return "", err
	}
	if string(fields["store"]) != "false" || string(fields["stream"]) != "true" {
		return "", errors.New("it needs store: false and stream: true")
	}
	if i := slices.IndexFunc(forbiddenFields, func(name string) bool { return fields[name] != nil }); i >= 0 {
		return "", fmt.Errorf("the field %s is not supported", forbiddenFields[i])
	}
	for _, tool := range request.Tools {
		if namespace = tool.Name; tool.Type != "namespace" || tool.Description == "" || len(tool.Tools) == 0 {
			return "", fmt.Errorf("the tool %s is no namespace", tool.Name)
		}
	}
	for _, item := range request.Input {
		if item.Role == "system" || item.Type == "function_call" && item.Namespace == "" {
			return "", errors.New("it has a system item, or a call without its namespace")
		}
	}
	return namespace, nil
}

func (o *OpenAI) respond(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || !o.admits(w, r) {
		return nil // belay gave up on the request, or has its answer
	}
	namespace, err := checkRequest(body)
	if err != nil {
		return err
	}
	event := func(kind string, fields object) {
		fields["type"] = kind
		data, _ := json.Marshal(fields) // a test's own values
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	if time.Now().Before(o.behaviour.LimitedUntil) {
		o.log = append(o.log, "limit")
		limit := object{"code": "subscription_sharing_usage_limit_exceeded", "message": "Usage limit reached."}
		if o.behaviour.NamedReset > 0 {
			limit["resets_in_seconds"] = int(o.behaviour.NamedReset.Seconds())
		}
		if !o.behaviour.LimitsInStream {
			return answer(w, http.StatusTooManyRequests, object{"error": limit})
		}
		event("response.failed", object{"response": object{"error": limit}})
		return nil
	}
	reply := Reply{Text: "ok"}
	if len(o.script) > 0 {
		reply, o.script = o.script[0], o.script[1:]
	}
	o.log = append(o.log, "respond "+string(body))
	if reply.Tool == "" {
		event("response.output_text.delta", object{"delta": reply.Text})
	} else {
		call := object{"type": "function_call", "call_id": "call_" + rand.Text(), "namespace": namespace, "name": reply.Tool, "arguments": reply.Arguments}
		event("response.output_item.added", object{"item": call})
		event("response.output_item.done", object{"item": call})
	}
	event("response.completed", object{"response": object{"usage": object{"input_tokens": 5000, "output_tokens": 500}}})
	return nil
}
