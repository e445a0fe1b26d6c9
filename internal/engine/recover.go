package engine

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// prepareRecovery gives the stored handles to their tools. The function that it returns
// ends what a crash left open, and follows the tasks again.
func (e *engine) prepareRecovery() (start func(*journal.Tx)) {
	startCalls := e.calls.Resume()
	return func(tx *journal.Tx) {
		if tx.State.Title != "" { // else it has never run a command
			e.spawn(tx, func(context.Context) { e.sandbox.Rejoin() })
		}
		startCalls(tx)
		for _, open := range tx.State.Calls() {
			e.scope.Servers.Track(open, false)
		}
	}
}

const (
	// hostedSetting is "true" in the log of a session that a host was the last to open.
	hostedSetting = "hosted"
	// startModeSetting holds the flag --mode of the belay in which the last turn began.
	startModeSetting = "startMode"
	// toolchainSetting holds its values of toolchainVariables, as lines of NAME=VALUE.
	toolchainSetting = "toolchain"
	// maxCrashes is the number of crashes at which [OpenOptions.Continue] gives a piece of work up.
	maxCrashes = 3
)

// toolchainVariables say which programs a check finds. At a log-in, no virtualenv is active.
var toolchainVariables = []string{"PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME"}

// recordRestart lets `belay sessions continue` go on in the same mode, and with the same programs.
func (l *loop) recordRestart(tx *journal.Tx) {
	if l.isSubagent() {
		return
	}
	var toolchain []string
	for _, name := range toolchainVariables {
		if value := os.Getenv(name); value != "" && !strings.Contains(value, "\n") && (l.registry.IsHost() || tx.State.Goal.Open) {
			toolchain = append(toolchain, name+"="+value)
		}
	}
	for _, setting := range []session.Setting{{Name: startModeSetting, Value: l.registry.opts.Mode}, {Name: toolchainSetting, Value: strings.Join(toolchain, "\n")}} {
		if setting.Value != tx.State.Settings[setting.Name] {
			tx.Record(setting)
		}
	}
}

// continueWork continues a turn that a host's crash has cut off. It also tells the frontend
// of work that began or ended without it. Those notices are shown but not logged.
func (e *engine) continueWork(tx *journal.Tx, added *frontend.Attachment, first, isAsked bool) {
	work := e.turns
	isHosted, wasHosted := e.registry.IsHost(), tx.State.Settings[hostedSetting] == "true"
	if isHosted != wasHosted {
		tx.Record(session.Setting{Name: hostedSetting, Value: strconv.FormatBool(isHosted)})
	}
	tell := func(level session.Level, text string) {
		added.ShowOnly(session.Record{At: time.Now(), Event: session.Notice{Level: level, Text: text}})
	}
	const cutOff = "belay stopped in the middle of the last turn."
	mayContinue := first && !turns.JustMoved(tx)
	wasCutOff := first && tx.State.Outcome(false) == session.OutcomeCutOff // also between two of its turns
	isAsked = isAsked && mayContinue && wasCutOff
	switch {
	case isAsked && tx.State.Work.Crashes >= maxCrashes:
		why := fmt.Sprintf("belay has crashed %d times in this work, so it is not continued; write to the session to go on", tx.State.Work.Crashes)
		_ = tx.Commit(work.WithOutcome(tx, session.TurnEnd{Reason: session.StopError, Error: why})) // closing the session reports a store that fails
	case isAsked:
		work.Continue(tx)
	case mayContinue && wasCutOff && isHosted && wasHosted && (tx.State.CutOff || !work.Wakes(tx)):
		if tx.State.Unfinished || tx.State.Goal.Open {
			tell(session.LevelWarning, cutOff+" It goes on now.")
		}
		work.Continue(tx)
	case !tx.State.CutOff:
		if wasCutOff && tx.State.Goal.Open && !work.AtWork(tx) {
			tell(session.LevelWarning, "belay stopped before the goal had ended. Write again to go on.")
		}
	case work.AtWork(tx):
		tell(session.LevelWarning, cutOff)
	default:
		tell(session.LevelWarning, cutOff+" Write again to go on.")
	}
	if isHosted && work.AtWork(tx) && !work.WakesFor(added) && !isAsked {
		tell(session.LevelInfo, "belay is still working in this session. Your next message joins that work, and /stop ends it.")
	}
}
