package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/form"
	"github.com/belay/belay/internal/view"
	"github.com/belay/belay/session"
)

// An Asker puts questions to the person at the terminal, one at a time.
type Asker struct {
	screen *Screen
	lines  func() <-chan string
	turn   chan struct{}
}

// NewAsker returns an asker that reads answers from in, from the first question on.
func NewAsker(screen *Screen, in io.Reader) *Asker {
	return &Asker{screen: screen, turn: make(chan struct{}, 1), lines: sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() { // it ends with the process: a terminal's Read cannot be interrupted
			defer close(lines)
			for scanner := bufio.NewScanner(in); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

// begin waits for the terminal, and returns what gives it back.
func (a *Asker) begin(ctx context.Context) (end func(), err error) {
	select {
	case a.turn <- struct{}{}:
		a.screen.pause(true)
		return func() { a.screen.pause(false); <-a.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *Asker) read(ctx context.Context, prompt string) (string, error) {
	a.screen.EndLine()
	fmt.Fprint(a.screen.err, prompt)
	select {
	case line, ok := <-a.lines():
		if !ok {
			fmt.Fprintln(a.screen.err)
			return "", io.EOF
		}
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		fmt.Fprintln(a.screen.err)
		return "", ctx.Err()
	}
}

// Permit implements [agent.Frontend]. Anything but a yes is a no.
func (a *Asker) Permit(ctx context.Context, r agent.PermissionRequest) (agent.Decision, error) {
	end, err := a.begin(ctx)
	if err != nil {
		return agent.Reject, err
	}
	defer end()
	a.screen.Note(view.Line(view.Spell(r.Call.Title)))
	for _, d := range r.Diffs {
		a.screen.Note(view.Diff(d))
	}
	if r.Diffs == nil && r.Call.Activity != session.Executing {
		a.screen.Note(view.Spell(r.Call.Input))
	}
	a.screen.Note(view.Consent(r.Call, r.Reasons))
	var always string
	if r.Grants != nil {
		always = fmt.Sprintf("[a]lways (%s), ", view.Line(view.Spell(strings.Join(r.Grants, ", "))))
	}
	reply, err := a.read(ctx, "Allow? [y]es, "+always+"[N]o: ")
	switch strings.ToLower(reply) {
	case "y", "yes":
		return agent.AllowOnce, nil
	case "a", "always":
		return agent.AllowAlways, nil
	}
	return agent.Reject, err
}

// Ask implements [agent.Frontend]. The end of input declines.
func (a *Asker) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	end, err := a.begin(ctx)
	if err != nil {
		return session.Answer{}, err
	}
	defer end()
	a.screen.Note(view.Question(q))
	fields := form.Parse(q.Schema)
	if len(fields) == 0 {
		if reply, _ := a.read(ctx, "Go on? [y/N]: "); !strings.HasPrefix(strings.ToLower(reply), "y") {
			return session.Answer{Verdict: session.Declined}, ctx.Err()
		}
		if q.URL != "" {
			return session.Answer{Verdict: session.Accepted}, nil
		}
	}
	content := map[string]json.RawMessage{}
	for _, field := range fields {
		value, err := a.readField(ctx, field)
		if err != nil {
			return session.Answer{Verdict: session.Declined}, ctx.Err()
		}
		if value != nil {
			content[field.Name] = value
		}
	}
	data, err := json.Marshal(content)
	return session.Answer{Verdict: session.Accepted, Content: data}, err
}

func (a *Asker) readField(ctx context.Context, field form.Field) (json.RawMessage, error) {
	for {
		typed, err := a.read(ctx, view.Line(field.Title)+" (Ctrl-D declines): ")
		if err != nil {
			return nil, err
		}
		value, err := field.Value(typed)
		if err == nil {
			return value, nil
		}
		a.screen.Note(view.Line(err.Error()))
	}
}
