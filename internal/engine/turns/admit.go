package turns

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"strings"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A Message is a prompt for the model, or a slash command.
type Message struct {
	// Prompt is used unless Command is set.
	Prompt  session.Prompt
	Command *Command
	// Goal is set for a prompt that sets one, in the place of any that is open.
	Goal *session.Goal
	// TurnSetup is set for a prompt that needs a turn of its own.
	TurnSetup *TurnSetup
	// ID is empty for a new one. From is the frontend that has sent it, or nil.
	ID   string
	From *frontend.Attachment
	// Key makes a resend harmless, and Steer makes the message fail unless a turn is open.
	Key   string
	Steer bool
	// Err, if set, says why the prompt cannot be worked on, as when no model could answer.
	// Such a prompt is not logged: editors send it again.
	Err error
	// Preparation may be nil.
	Preparation *Preparation
}

// A TurnSetup is what a prompt asks of the turn that it opens.
type TurnSetup struct {
	// ReadOnly is set if the turn may change nothing.
	ReadOnly bool
	// Calls run before the model is asked. The prompt has a [fold.OutputPlaceholder] for each.
	Calls []session.ToolCall
	// IfBusy runs instead of the prompt if a turn is open.
	IfBusy Command
}

// A Command is a slash command that belay answers itself.
type Command struct {
	Text string
	// Exclusive is set if it changes the history. [Turn.Exclusive] says whether it runs alone.
	Exclusive bool
	Run       Func
}

// A Receipt says what became of a message.
type Receipt struct {
	// ID is the message's name in the log.
	ID string
	// Turn works on the message. It is nil if the key had been taken before.
	Turn *Turn
	// Joined is set if that turn was open already.
	Joined bool
}

// A Preparation is the work on a message before it is admitted.
type Preparation struct {
	// Context ends with [Turns.Cancel], which then cancels the message's turn too.
	Context context.Context
	cancel  context.CancelFunc
}

// Prepare begins a preparation, which [Turns.Admit] ends.
func (ts *Turns) Prepare(ctx context.Context) *Preparation {
	p := new(Preparation)
	p.Context, p.cancel = context.WithCancel(ctx)
	ts.opts.Journal.Update(func(tx *journal.Tx) { ts.state.In(tx).preparing[p] = true })
	return p
}

// endPreparation takes a nil p or t.
func (ts *Turns) endPreparation(tx *journal.Tx, p *Preparation, t *Turn) {
	if p == nil {
		return
	}
	if t != nil && p.Context.Err() != nil {
		t.Cancel()
	}
	delete(ts.state.In(tx).preparing, p)
	p.cancel()
}

// NewMessageID returns a name for a message.
func NewMessageID() string { return "m" + strings.ToLower(rand.Text()[:12]) }

// Admit logs a message as soon as it may, and then starts its turn or has it join the open one.
func (ts *Turns) Admit(ctx context.Context, m Message) (receipt Receipt, err error) {
	origin := session.Origin{ID: cmp.Or(m.ID, NewMessageID()), Key: m.Key}
	waitErr := ts.opts.Journal.Await(ctx, func(tx *journal.Tx) bool {
		switch s := ts.state.In(tx); {
		case s.closing:
			err = fault.ErrClosed
		case ctx.Err() != nil:
			err = ctx.Err()
		case tx.State.Keys[m.Key] != "":
			receipt.ID, err = tx.State.Keys[m.Key], tx.Commit()
		case s.model != nil && s.model.ctx.Err() != nil:
			return false // a cancelled turn would take the prompt down with it
		case m.Steer && s.model == nil:
			err = fault.ErrNoTurn
		case s.exclusive != nil && (m.Command == nil || m.Command.Exclusive):
			return false
		case m.Command != nil:
			if m.Command.Exclusive || s.model == nil { // a look at the status does not change how a turn ends
				ts.opts.Front.NoteWriter(tx, m.From, s.model != nil)
			}
			receipt, err = ts.admitCommand(tx, *m.Command, origin)
		case m.TurnSetup != nil && s.model != nil:
			receipt, err = ts.admitCommand(tx, m.TurnSetup.IfBusy, origin)
		case m.Err != nil:
			err = m.Err
		default:
			ts.opts.Front.NoteWriter(tx, m.From, s.model != nil)
			m.Prompt.Origin = origin
			receipt, err = ts.admitPrompt(tx, m)
		}
		ts.endPreparation(tx, m.Preparation, receipt.Turn)
		return true
	})
	if waitErr != nil {
		ts.opts.Journal.Update(func(tx *journal.Tx) { ts.endPreparation(tx, m.Preparation, nil) })
	}
	return receipt, errors.Join(waitErr, err)
}

func (ts *Turns) admitPrompt(tx *journal.Tx, m Message) (Receipt, error) {
	s, setup := ts.state.In(tx), cmp.Or(m.TurnSetup, new(TurnSetup))
	prompt := tx.MaskPrompt(m.Prompt) // as those are that it is compared with
	prompt.Resent = tx.State.IsFailedPrompt(prompt.Content) || reflect.DeepEqual(s.unstored, prompt.Content)
	var events []session.Event
	if m.Goal != nil && tx.State.Goal.Open {
		events = append(events, session.GoalEnd{Outcome: session.OutcomeStopped, Why: "another goal has replaced it"})
	}
	events = append(events, prompt)
	if m.Goal != nil {
		events = append(events, *m.Goal)
	} else if g := tx.State.Goal; g.IsUnreached && g.End.Outcome != "" {
		text := "The goal has ended as " + string(g.End.Outcome) + ", so no check proves the work on this message. To go on with the goal, give --until again."
		events = append(events, session.Notice{Level: session.LevelWarning, Text: text})
	}
	if setup.ReadOnly { // in the log, so that it holds after a restart
		events = append(events, session.Setting{Name: fold.ReadOnlySetting, Value: "true"})
	}
	if JustMoved(tx) {
		events = append(events, session.Setting{Name: MovedSetting})
	}
	err := tx.Commit(events...)
	joined := s.model != nil
	s.unstored = nil
	if err != nil && joined {
		s.unstored = prompt.Content
	}
	if !joined {
		s.model = &Turn{Prompted: true, Calls: setup.Calls}
		ts.start(tx, s.model, ts.opts.RunModel, err)
	}
	return Receipt{ID: prompt.ID, Turn: s.model, Joined: joined}, err
}

func (ts *Turns) admitCommand(tx *journal.Tx, c Command, origin session.Origin) (Receipt, error) {
	s := ts.state.In(tx)
	err := tx.Commit(session.Command{Text: c.Text, Origin: origin})
	t := &Turn{Prompted: true, Exclusive: c.Exclusive && s.model == nil}
	if t.Exclusive {
		s.exclusive = t
	}
	// It runs although the disk is full, so that tasks can still be cancelled.
	ts.start(tx, t, c.Run, nil)
	return Receipt{ID: origin.ID, Turn: t, Joined: s.model != nil}, err
}
