package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/session"
)

// recordFacts tells the model the facts of its surroundings that it does not know yet. They
// are messages, since a change to the system prompt would spoil the provider's cache.
func (l *loop) recordFacts(ctx context.Context) {
	mode := explainModeToModel(l.scope.Grants.Mode(), l.isSubagent())
	if l.scope.ReadOnly() {
		mode = "For now you can only read and search, and nothing can be changed: this job is read only."
	}
	if l.scope.Grants.Mode() == permission.ModeAuto && !l.scope.ReadOnly() && confine.Proven().Files {
		mode += "\n" + l.sandbox.Describe(ctx, l.policy())
	}
	facts := []session.Fact{
		{Topic: "date", Text: time.Now().Format("Today is Monday, 2006-01-02.")},
		{Topic: "mode", Text: mode},
		{Topic: "shell", Text: shellFact()},
	}
	facts = append(facts, l.subagents.Facts()...)
	instructions := l.scope.Servers.Instructions()
	l.journal.Update(func(tx *journal.Tx) {
		for _, fact := range facts {
			recordFact(tx, fact)
		}
		recordFact(tx, goal.Fact(tx.State.Goal))
		recordServerFact(tx, instructions)
	})
}

// recordFact logs a fact, unless the model has it already.
func recordFact(tx *journal.Tx, fact session.Fact) {
	if fact.Text != "" && fact.Text != tx.History.Fact(fact.Topic) {
		tx.Record(fact)
	}
}

// recordServerFact logs the MCP servers' instructions, or that the earlier ones are void.
func recordServerFact(tx *journal.Tx, instructions string) {
	const topic = "mcp"
	switch {
	case instructions != "":
		recordFact(tx, session.Fact{Topic: topic, Text: "The MCP servers' instructions, in place of any earlier ones:\n" + instructions})
	case tx.History.Fact(topic) != "":
		recordFact(tx, session.Fact{Topic: topic, Text: "The MCP servers' earlier instructions no longer hold."})
	}
}

func explainModeToModel(mode permission.Mode, isSubagent bool) string {
	var allows string
	switch mode {
	case permission.ModePlan:
		allows = "you can read and search, and nothing can be changed."
		if !isSubagent {
			allows += " When you have a plan, offer it with propose_plan."
		}
	case permission.ModeAsk:
		allows = "you read and search the project freely; the user is asked about edits and most commands."
	case permission.ModeEdit:
		allows = "you read and edit the project freely; the user is asked about most commands."
	case permission.ModeAuto:
		allows = "you read and edit the project freely. Commands run unasked in a sandbox."
		if !confine.Proven().Files {
			allows = "you read and edit the project freely. This system has no sandbox, so the user is asked about commands."
		}
	case permission.ModeFull:
		allows = "all runs unasked and unconfined, unless the user's rules deny it, so take care."
	}
	return fmt.Sprintf("The mode is %s: %s", mode, allows)
}

// shellFact does not wait for the login shell's PATH, which takes up to seconds.
var shellFact = sync.OnceValue(func() string {
	name := "sh"
	if runtime.GOOS == "windows" {
		name = "Git Bash"
	} else if _, err := os.Stat("/bin/bash"); err == nil {
		name = "bash"
	} else if _, err := exec.LookPath("bash"); err == nil {
		name = "bash"
	}
	return fmt.Sprintf("Commands run in %s, on %s/%s.", name, runtime.GOOS, runtime.GOARCH)
})
