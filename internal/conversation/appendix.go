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
	room := min(fold.MaxRepeatedTokens, job.room/8) >> job.overflows
	return listTasks(&tx.State) + listFiles(&tx.State) + listPlan(tx.History.Plan()) + listPrompts(tx.History.PromptsBefore(cut, room), room)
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

// listPrompts cuts only the messages of the open turn, if they are larger than room.
func listPrompts(prompts []fold.UserText, room int64) string {
	var earlier, current strings.Builder
	for _, p := range prompts {
		if p.InOpenTurn {
			current.WriteString("\n" + p.Text)
		} else {
			earlier.WriteString("\n<earlier-message>" + p.Text + "</earlier-message>")
		}
	}
	var list string
	if earlier.Len() > 0 {
		list = "\nThe user's earlier messages, oldest first. Long ones may be only in the transcript:" + earlier.String()
	}
	if current.Len() > 0 {
		list += "\nThe user's request in this turn, in their words:" + abridge(current.String(), room)
	}
	return list
}
