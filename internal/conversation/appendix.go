package conversation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// appendix returns what a summary of the first cut messages must not lose or reword.
func (job compaction) appendix(tx *journal.Tx, cut int) string {
	earlierRoom := min(fold.MaxRepeatedTokens, job.room/8) >> job.overflows
	requestRoom := job.room / 4 >> job.overflows
	prompts := tx.History.PromptsBefore(cut, earlierRoom)
	return listTasks(&tx.State) + listFiles(&tx.State) + listPlan(tx.History.Plan()) +
		listEarlierPrompts(prompts) + repeatRequest(prompts, requestRoom) + noteUnread(tx.History.Messages(), cut)
}

func listTasks(state *fold.State) string {
	var b strings.Builder
	for _, c := range state.Calls() {
		if !c.Private {
			fmt.Fprintf(&b, "\nStill running, as task %s: %s %s", c.ID, c.Name, fold.Title(c.Input))
		}
	}
	return b.String()
}

func listFiles(state *fold.State) (list string) {
	const most = 60
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(state.Seen)), func(path string) bool { return state.Seen[path] == "" })
	if len(files) > 0 {
		list = "\nFiles read or changed: " + strings.Join(files[:min(len(files), most)], ", ")
	}
	if len(files) > most {
		list += fmt.Sprintf(", and %d more", len(files)-most)
	}
	return list
}

// listPlan leaves out a plan that is done.
func listPlan(plan session.Plan) string {
	if !slices.ContainsFunc(plan.Entries, func(e session.PlanEntry) bool { return e.Status != "completed" }) {
		return ""
	}
	var b strings.Builder
	b.WriteString("\nYour plan, as the user sees it:")
	for _, e := range plan.Entries {
		fmt.Fprintf(&b, "\n- (%s) %s", e.Status, e.Content)
	}
	return b.String()
}

// listEarlierPrompts says that long ones are missing even if it has no other to list.
func listEarlierPrompts(prompts []fold.UserText) string {
	var b strings.Builder
	b.WriteString("\nThe user's earlier messages, if any, oldest first. Long ones, and images, are only in the transcript:")
	for _, p := range prompts {
		if !p.InOpenTurn {
			b.WriteString("\n<earlier-message>" + p.Text + "</earlier-message>")
		}
	}
	return b.String()
}

// repeatRequest returns the messages of the open turn, in at most room tokens.
func repeatRequest(prompts []fold.UserText, room int64) string {
	var b strings.Builder
	for _, p := range prompts {
		if p.InOpenTurn {
			b.WriteString("\n" + p.Text)
		}
	}
	switch request := b.String(); {
	case request == "":
		return ""
	case fold.Tokens(request) > room:
		return "\nThe user's request in this turn, in their words. Its middle is cut out at […], so read that in the transcript:" + abridge(request, room)
	default:
		return "\nThe user's request in this turn, in their words:" + request
	}
}

// noteUnread is for a summary that replaces results before the model has read them.
func noteUnread(messages []fold.Message, cut int) string {
	if cut < len(messages) || cut == 0 || messages[cut-1].ResultTokens() == 0 {
		return ""
	}
	return "\nYou have not read the results of your last calls, which were too large for your context. " +
		"The calls ran, and their results end the transcript. Read less at a time."
}
