package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// An Asker puts questions to the person at the terminal, one at a time.
type Asker struct {
	screen *Screen
	in     *os.File
	// busy is a lock that a context can stop waiting for. It guards the fields below.
	busy chan struct{}
	// line brings the outcome of the read that is under way, or is nil. A
	// terminal's Read cannot be interrupted, so it outlasts a withdrawn question.
	line  chan inputLine
	asked bool
}

type inputLine struct {
	text string
	err  error
}

// NewAsker returns an asker that reads answers from the terminal in.
func NewAsker(screen *Screen, in *os.File) *Asker {
	return &Asker{screen: screen, in: in, busy: make(chan struct{}, 1)}
}

// begin waits until no other question uses the terminal. end releases it.
func (a *Asker) begin(ctx context.Context) (end func(), err error) {
	select {
	case a.busy <- struct{}{}:
		a.screen.pause(true)
		return func() { a.screen.pause(false); <-a.busy }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// discardTypeahead drops what was typed before the question appeared, so that it cannot answer that.
func (a *Asker) discardTypeahead() {
	_ = flushInput(a.in) // a terminal that has gone gives no answer either
	select {
	case <-a.line:
		a.line = nil
	default:
	}
}

// read returns io.EOF for Ctrl-D, after which a terminal can be read again.
func (a *Asker) read(ctx context.Context, prompt string) (string, error) {
	a.screen.EndLine()
	fmt.Fprint(a.screen.err, prompt)
	a.asked = true
	if a.line == nil {
		a.line = make(chan inputLine, 1)
		go func(line chan<- inputLine) { // it ends with the next line, or with the process
			text, err := bufio.NewReader(a.in).ReadString('\n') // a terminal gives one line at a time
			line <- inputLine{text, err}
		}(a.line)
	}
	select {
	case line := <-a.line:
		a.line = nil
		if line.err != nil {
			fmt.Fprintln(a.screen.err)
			return "", line.err
		}
		return strings.TrimSpace(line.text), nil
	case <-ctx.Done():
		fmt.Fprintln(a.screen.err)
		return "", ctx.Err()
	}
}

// Permit implements [frontend.Frontend].
func (a *Asker) Permit(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
	end, err := a.begin(ctx)
	if err != nil {
		return session.Reject, err
	}
	defer end()
	a.screen.Note(view.Permission(r))
	var always string
	if r.Grants != nil {
		always = fmt.Sprintf("[a]lways (%s), always in this [p]roject, ", view.Grants(r.Grants))
	}
	a.discardTypeahead()
	reply, err := a.read(ctx, "Allow? [y]es, "+always+"[N]o, or say what to do instead: ")
	if errors.Is(err, io.EOF) {
		return session.Reject, nil
	}
	if err != nil {
		return session.Reject, err
	}
	return frontend.Reply(reply).Decision()
}

// Ask implements [frontend.Frontend]. The end of input declines.
func (a *Asker) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	end, err := a.begin(ctx)
	if err != nil {
		return session.Answer{}, err
	}
	defer end()
	a.screen.Note(view.Question(q))
	if a.asked { // until then nothing is stale, and a script may type ahead
		a.discardTypeahead()
	}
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
		text, err := a.read(ctx, view.Line(field.Title)+" (Ctrl-D declines): ")
		if err != nil {
			return nil, err
		}
		value, err := field.Value(text)
		if err == nil {
			return value, nil
		}
		a.screen.Note(view.Line(err.Error()))
	}
}
