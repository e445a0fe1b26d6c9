package testkit

import (
	"encoding/json"
	"fmt"
)

// Script has the server answer a method with these results in turn, and with
// the last from then on. One with a member "code" is sent as an error.
func (s *Server) Script(method string, results ...json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[method] = results
}

// scripted returns two nils if the method has no script.
func (s *Server) scripted(method string) (result object, refusal *RPCError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := s.scripts[method]
	if len(script) == 0 {
		return nil, nil
	}
	s.scripts[method] = script[min(1, len(script)-1):]
	if err := json.Unmarshal(script[0], &result); err != nil {
		return nil, &RPCError{Code: -32603, Message: "bad script: " + err.Error()}
	}
	if code, ok := result["code"].(float64); ok {
		return nil, &RPCError{Code: int(code), Message: fmt.Sprint(result["message"])}
	}
	return result, nil
}

func (s *Server) hasScript(method string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scripts[method] != nil
}

// Notify sends a notification to the newest client on stdio, and reports whether there is one.
func (s *Server) Notify(method string) bool {
	s.mu.Lock()
	send := s.newest
	s.mu.Unlock()
	return send != nil && send(notification(method, object{}))
}

// fillers returns tools of about a common size, each with a schema of its own.
func fillers(n int) (tools []object) {
	for i := range n {
		tools = append(tools, object{
			"name": fmt.Sprint("filler_", i), "description": fmt.Sprintf("Fetch the records of shelf%d, newest first, with their owners and dates.", i),
			"inputSchema": object{"type": "object", "required": []string{"query"}, "properties": object{
				"query": object{"type": "string", "description": fmt.Sprintf("What to look for on shelf %d.", i)},
				"limit": object{"type": []string{"integer", "null"}, "description": "How many records to return at most."},
				"order": object{"type": "string", "enum": []string{"newest", "oldest"}},
			}},
		})
	}
	return tools
}
