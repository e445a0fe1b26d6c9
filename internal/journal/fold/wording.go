package fold

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/belay/belay/session"
)

// This file holds what belay tells the model in a tool's or the user's place.

// CutOffResult returns the result text for a call that was open when belay stopped.
func CutOffResult(started bool) string {
	if started {
		return "belay stopped while this call was running, so its outcome is unknown. It was not run again. Check what it did before you repeat it."
	}
	return "belay stopped before this call began. It did not run."
}

func inBackground(c *historyCall) string {
	name := c.ID
	if c.Handle.Server != "" {
		name += fmt.Sprintf(" (%q on its server)", c.Handle.TaskID)
	}
	if c.Unawaited {
		return "Running in the background as task " + name + ". Read its output, and stop it when you are done, with the tasks tool."
	}
	return "Still running, now in the background as task " + name + ". Do not start it again, and do not poll: " +
		"its result comes to you in a later message. Go on with other work, or end your reply if there is none."
}

func outputSoFar(c *historyCall) string {
	if c.Output == nil {
		return ""
	}
	return "\nOutput so far:\n" + strings.Join(c.Output, "\n")
}

func lateOutput(c *historyCall, e session.TaskOutput) string {
	why := "The task runs on."
	if e.Matched {
		why = "A line has matched wake_on, and the task runs on."
	}
	return fmt.Sprintf("<task-output id=%q>\n%s What follows is its new output, not a message from the user.\n%s\n</task-output>",
		c.ID, why, cmp.Or(e.Text, "(you have read it already)"))
}

func silent(c *historyCall, e session.TaskSilent) string {
	name := "Task " + c.ID
	if c.Purpose == session.ForCheck {
		name = "The goal's check, task " + c.ID + ","
	}
	return fmt.Sprintf("<belay>%s has shown nothing new for %d minutes, and runs on. A program may buffer its output, so this need not be a fault. "+
		"If it hangs, cancel it with the tasks tool. Otherwise end your reply, and its result comes later.</belay>", name, e.Minutes)
}

// introduce says what a late result is.
func introduce(c *historyCall) string {
	switch isGood := c.Result.State == session.Completed; {
	case c.Purpose == session.ForCheck && isGood:
		return "The goal's check has passed."
	case c.Purpose == session.ForCheck:
		return "The goal's check has not passed. What follows is its output, not a message from the user."
	case c.Purpose == session.ForSetup && isGood:
		return "The user's setup command for this worktree has run: " + c.Title
	case c.Purpose == session.ForSetup:
		return "The user's setup command for this worktree has failed: " + c.Title + "\nWhat follows is its output, not a message from the user."
	case c.Direct:
		return fmt.Sprintf("The user ran this tool directly, with the arguments %s. What follows is its output.", c.Input)
	}
	return "A background task has ended. What follows is its output, not a message from the user."
}

func lateResult(c *historyCall) []session.Part {
	head := fmt.Sprintf("<task-result id=%q tool=%q state=%q>\n%s", c.ID, c.Name, c.Result.State, introduce(c))
	content := c.Result.Content
	if c.Purpose != "" && c.Result.State == session.Completed {
		content = session.Plain("(its output is left out)")
	}
	if c.Result.Rest != "" && len(content) > 0 && !c.Direct {
		head += " What you have read of it is left out."
		content = append(session.Plain(c.Result.Rest), content[1:]...)
	}
	parts := append(session.Plain(head), orNothing(content)...)
	return append(parts, session.Plain("</task-result>")...)
}

// orNothing replaces an empty result with a text, because providers refuse an empty one.
func orNothing(content []session.Part) []session.Part {
	for _, p := range content {
		if p.Type != session.TextPart || p.Text != "" {
			return content
		}
	}
	return session.Plain("(no output)")
}

func relayed(c *historyCall, q session.Question) string {
	want := "an answer that fits this JSON Schema: " + string(q.Schema)
	if q.URL != "" {
		want = "the user to visit " + q.URL
	}
	return fmt.Sprintf("<task-question id=%q tool=%q>\nThe task asks the user: %q\nIt waits for %s\n"+
		"Put the question to the user and end your reply. Pass on what they say with the tasks tool's answer action; never answer for them.\n</task-question>",
		c.ID, c.Name, q.Message, want)
}

func summarized(summary string) string {
	return "<summary>\nThe conversation so far was summed up to save space.\n\n" + summary + "\n</summary>"
}

func instructions(e session.Instructions) string {
	return fmt.Sprintf("<instructions from=%q>\nThese hold for %s.\n\n%s\n</instructions>", e.Path, cmp.Or(e.Files, "the files in that folder"), e.Text)
}

func formatFact(f session.Fact) string {
	return fmt.Sprintf("<context topic=%q>%s</context>", f.Topic, f.Text)
}

const resent = "<belay>After an error, the user has sent that message again.</belay>"
