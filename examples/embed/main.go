// Embed is belay with one more tool, in a program of its own.
//
//	go run . "what time is it?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func main() {
	ctx := context.Background()
	clock := tool.New("clock", "Tell the time.", func(context.Context, struct{}, tool.Call) (tool.Result, error) {
		return tool.Text(time.Now().Format(time.RFC3339)), nil
	})
	a := must(agent.Open(agent.Options{Tools: []tool.Tool{clock}}))
	defer a.Close(ctx)
	s := must(a.NewSession(ctx, agent.SessionOptions{Dir: must(os.Getwd())}))
	for event, err := range s.Prompt(ctx, strings.Join(os.Args[1:], " ")) {
		switch e := must(event, err).(type) {
		case session.Text:
			fmt.Print(e.Text)
		case session.TaskStatus:
			log.Println(e.State, e.Message)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
