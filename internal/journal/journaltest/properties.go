package journaltest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// CheckLog cuts the log after each event, reopens it as after a crash, and sends a
// prompt. The request must be one that a provider accepts and must extend those
// before it, and each turn and call must have ended once, or be a task.
func CheckLog(log []session.Record) error {
	for cut := range len(log) + 1 {
		if err := reopen(log[:cut:cut]); err != nil {
			var story strings.Builder
			for _, r := range log[:cut] {
				fmt.Fprintf(&story, "\n%s %+v", r.Event.Kind(), r.Event)
			}
			return fmt.Errorf("%w, in the log:%s", err, &story)
		}
	}
	return nil
}

// Reopened returns a log's events, those that reopening it after a crash adds, a
// prompt, and the start of its first step.
func Reopened(log []session.Record) []session.Event {
	events, _ := recovered(log)
	return append(events, session.Prompt{Content: session.Plain("go on")}, session.StepStart{})
}

func recovered(log []session.Record) (events []session.Event, state fold.State) {
	for _, r := range log {
		state.Apply(r)
		events = append(events, r.Event)
	}
	for _, e := range state.RecoveryEvents() {
		state.Apply(session.Record{Event: e})
		events = append(events, e)
	}
	return events, state
}

func reopen(log []session.Record) error {
	events, state := recovered(log)
	if again := state.RecoveryEvents(); again != nil {
		return fmt.Errorf("a second recovery finds more to do: %+v", again)
	}
	return errors.Join(endsOnce(events), requests(Reopened(log)))
}

func endsOnce(events []session.Event) error {
	var turn bool
	open, tasks := map[string]bool{}, map[string]bool{}
	for _, event := range events {
		id := fold.CallOf(event)
		if _, opens := event.(session.ToolCall); id != "" && open[id] == opens {
			return fmt.Errorf("%s is out of place for call %s", event.Kind(), id)
		}
		switch event.(type) {
		case session.Prompt:
			turn = true
		case session.StepStart, session.Text, session.Reasoning, session.StepEnd, session.TurnEnd:
			if !turn {
				return fmt.Errorf("%s comes outside a turn", event.Kind())
			}
			turn = event.Kind() != session.TurnEnd{}.Kind()
		case session.ToolCall:
			open[id] = true
		case session.TaskAccepted:
			tasks[id] = true
		case session.ToolResult:
			delete(open, id)
		}
	}
	for id := range open {
		if !tasks[id] {
			return fmt.Errorf("call %s never ends", id)
		}
	}
	if turn {
		return errors.New("the last turn never ends")
	}
	return nil
}

func requests(events []session.Event) error {
	// Two folds, so that a message that is changed in place cannot hide in both.
	var history, behind fold.History
	var fed int
	var rewritten bool
	for i, e := range events {
		undo := e.Kind() == session.Undo{}.Kind() || e.Kind() == session.Redo{}.Kind()
		end, compacted := e.(session.CompactionEnded)
		_, repaired := e.(session.Repair)
		_, cleared := e.(session.Cleared)
		rewritten = rewritten || undo || repaired || cleared || compacted && end.Error == "" // each starts a new prefix
		history.Apply(e)
		if e.Kind() != (session.StepStart{}).Kind() {
			continue
		}
		now, before := history.Messages(), behind.Messages()
		if !rewritten && (len(now) < len(before) || len(before) > 0 && !reflect.DeepEqual(now[:len(before)], before)) {
			return errors.New("a request does not extend the one before")
		}
		if err := acceptable(now); err != nil {
			return err
		}
		for rewritten = false; fed <= i; fed++ {
			behind.Apply(events[fed])
		}
	}
	return nil
}

var plain = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// acceptable applies the rules of the strictest provider.
func acceptable(messages []fold.Message) error {
	if len(messages) == 0 || messages[0].User == nil || messages[len(messages)-1].Assistant != nil {
		return errors.New("a request must start with the user, and not end with the model")
	}
	var asked []string
	seen := map[string]bool{}
	for _, m := range messages {
		if !slices.EqualFunc(asked, m.Results, func(id string, r fold.Result) bool { return id == r.ID && len(r.Content) > 0 }) {
			return fmt.Errorf("the calls %q get the results %+v", asked, m.Results)
		}
		asked = nil
		for _, b := range m.Assistant {
			switch c := b.Call; {
			case c == nil && b.Reasoning == nil && strings.TrimSpace(b.Text) == "":
				return errors.New("a block of text is blank")
			case c == nil:
			case seen[c.ID] || !plain.MatchString(c.ID) || !plain.MatchString(c.Name) || !fold.IsObject(c.Input):
				return fmt.Errorf("the call %+v is malformed or repeats an id", *c)
			default:
				seen[c.ID], asked = true, append(asked, c.ID)
			}
		}
	}
	return nil
}
