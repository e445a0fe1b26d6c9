// Command model is the stand-in for a model in `make demo`, which has no key and no
// network. It makes the same three replies to any prompt, and prints its address.
package main

import (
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
	var request struct{ Messages []struct{ Role string } }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var step int
	for _, m := range request.Messages {
		if m.Role == "assistant" {
			step = min(step+1, len(replies)-1)
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", replies[step])
}
