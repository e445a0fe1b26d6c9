// Command model is the stand-in for a model in `make demo`, which has no key and no
// network. It has one script for the demo's goal, and one for any other prompt. It prints its address.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
)

var replies = []string{
	`{"tool_calls":[{"index":0,"id":"count","function":{"name":"jobs__primes","arguments":"{\"seconds\":5}"}}]}`,
	`{"tool_calls":[{"index":0,"id":"note","function":{"name":"write","arguments":"{\"path\":\"done.txt\",\"content\":\"The primes are counted.\\n\"}"}}]}`,
	`{"content":"The count has finished, and I have noted that in done.txt."}`,
}

// goalReplies claim to be done before they are.
var goalReplies = []string{
	`{"content":"The greeting looks right to me. All done."}`,
	`{"tool_calls":[{"index":0,"id":"mend","function":{"name":"edit","arguments":"{\"path\":\"greeting.txt\",\"old_string\":\"wrold\",\"new_string\":\"world\"}"}}]}`,
	`{"content":"The check was right: greeting.txt had a typo, which I have mended."}`,
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/v1\n", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(reply)))
}

// reply goes on from the replies that the conversation has already.
func reply(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	script, step := replies, 0
	for _, m := range request.Messages {
		if bytes.Contains(m.Content, []byte("Mend the greeting")) {
			script = goalReplies
		}
		if m.Role == "assistant" {
			step = min(step+1, len(script)-1)
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", script[step])
}
