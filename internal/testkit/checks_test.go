package testkit

import (
	"net/http"
	"strings"
	"testing"
)

// Every scenario leans on the kit's standing checks, so these show that they bite.

func TestSchema(t *testing.T) {
	schema, err := ACPSchema()
	if err != nil {
		t.Fatal(err)
	}
	const update = `"method":"session/update","params":{"sessionId":"s","update":`
	for _, c := range []struct {
		fields, answers string
		valid           bool
	}{
		{update + `{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"failed"}}`, "", true},
		{update + `{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"cancelled"}}`, "", false},
		{update + `{"sessionUpdate":"agent_message_chunk"}}`, "", false},
		{`"id":1,"result":{"stopReason":"end_turn"}`, "session/prompt", true},
		{`"id":1,"result":{"stopReason":"error"}`, "session/prompt", false},
		{`"id":1,"result":{"sessions":null}`, "session/list", false},
		{`"id":null,"error":{"code":-32700,"message":"no"}`, "", true},
		{`"error":{"code":-32700,"message":"no"}`, "", false},
		{`"id":1,"method":"session/prompt","params":{}`, "", false},
	} {
		if err := schema.Check([]byte(`{"jsonrpc":"2.0",`+c.fields+`}`), c.answers); (err == nil) != c.valid {
			t.Errorf("%s: got error %v, want valid = %v", c.fields, err, c.valid)
		}
	}
}

func TestModelRefusesBadHistories(t *testing.T) {
	const (
		user   = `{"role":"user","content":"go"}`
		edited = `{"role":"user","content":"go!"}`
		call   = `{"role":"assistant","tool_calls":[{"id":"a"}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"ok"}`
	)
	for name, c := range map[string]struct {
		second    []string
		newPrefix bool
		want      int
	}{
		"extended":       {[]string{user, call, result}, false, http.StatusOK},
		"no result":      {[]string{user, call}, false, http.StatusBadRequest},
		"late result":    {[]string{user, call, user, result}, false, http.StatusBadRequest},
		"two results":    {[]string{user, call, result, result}, false, http.StatusBadRequest},
		"edited":         {[]string{edited, call, result}, false, http.StatusBadRequest},
		"edited, as due": {[]string{edited, call, result}, true, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(&faults{})
			defer m.close()
			m.Queue(Reply{}, Reply{})
			post(t, m, user)
			if c.newPrefix {
				m.ExpectNewPrefix()
			}
			if got := post(t, m, c.second...); got != c.want {
				t.Errorf("got status %d, want %d", got, c.want)
			}
		})
	}
}

func post(t *testing.T, m *Model, messages ...string) (status int) {
	body := `{"tools":[{}],"messages":[` + strings.Join(messages, ",") + `]}`
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, m.URL()+"/chat/completions", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+ModelKey)
	response, err := m.http.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}
