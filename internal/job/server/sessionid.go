package server

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/session"
)

// maxSessionID is well above the length of those that the server makes.
const maxSessionID = 128

// A sessionID is an Mcp-Session-Id, RANDOM.VERSION.QUESTIONS.CHECK. It holds all that initialize agreed,
// so that any server can continue the session. It needs no signature, as it grants nothing: the token
// identifies the principal. The check only keeps a session from being used under another principal by
// mistake.
//
// It is empty where there is no session.
type sessionID string

func newSessionID(principal string, agreed protocol) sessionID {
	var questions string
	if agreed.canShow(session.Question{}) {
		questions += "f"
	}
	if e := agreed.client.Elicitation; e != nil && e.URL != nil {
		questions += "u"
	}
	stated := rand.Text() + "." + agreed.version + "." + questions
	return sessionID(stated + "." + digest(principal, stated))
}

// protocol returns what initialize agreed, if this is a session of the principal.
func (id sessionID) protocol(principal string) (agreed protocol, ok bool) {
	stated, check, _ := strings.CutLast(string(id), ".")
	if len(id) > maxSessionID || check != digest(principal, stated) {
		return protocol{}, false
	}
	fields := strings.Split(stated, ".")
	if len(fields) != 3 || !mcp.IsValidProtocolVersion(fields[1]) || mcp.IsModernProtocol(fields[1]) {
		return protocol{}, false
	}
	agreed.version = fields[1]
	switch fields[2] {
	case "f":
		agreed.client.Elicitation = &elicitationModes{Form: &struct{}{}}
	case "u":
		agreed.client.Elicitation = &elicitationModes{URL: &struct{}{}}
	case "fu":
		agreed.client.Elicitation = &elicitationModes{Form: &struct{}{}, URL: &struct{}{}}
	}
	return agreed, true
}

// callID is the ID of the task behind a plain call. The client never learns it, but cancels by the
// request's ID, from which any server can derive it.
func (id sessionID) callID(request json.RawMessage) string {
	return digest(string(id), string(request))
}

// newTaskID returns an ID that the server with the session's stream can recognise as this session's.
func (id sessionID) newTaskID() string { return strings.ToLower(rand.Text()) + id.taskSuffix() }

func (id sessionID) taskSuffix() string { return digest(string(id), "tasks")[:6] }

// digest returns a hash in the form of a task's ID.
func digest(scope, text string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", scope, text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:26])
}
