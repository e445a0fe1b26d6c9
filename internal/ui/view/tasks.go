package view

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/session"
)

// TaskTable lists tasks in columns, with their sessions if they differ in that.
func TaskTable(tasks []session.Task, now time.Time, withSession bool) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(id, remote, sessionID, rest string) {
		if withSession {
			remote += "\t" + sessionID
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", id, remote, rest)
	}
	row("ID", "ON SERVER", "SESSION", "TOOL\tSTATE\tTIME\tPROGRESS")
	for _, t := range tasks {
		row(cmp.Or(t.ID, "-"), cmp.Or(Line(t.Handle.TaskID), "-"), cmp.Or(t.Session, "-"),
			fmt.Sprintf("%s\t%s\t%s\t%s", Line(t.Title), Line(string(t.State)), Age(t, now), TaskProgress(t)))
	}
	_ = w.Flush() // a Builder cannot fail
	lines := strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

// TaskList lists tasks as Markdown, in short lines that fit an editor's panel.
func TaskList(tasks []session.Task, now time.Time) string {
	const width = 48
	var items []string
	for _, t := range tasks {
		lines := []string{Inline(shortLine(t.Title, width)), "task `" + t.ID + "`"}
		if t.Handle.Server != "" {
			lines = append(lines, "server's ID: "+Inline(Line(t.Handle.TaskID)))
		}
		lines = append(lines, Line(string(t.State))+" · "+Age(t, now))
		t.Message = shortLine(t.Message, width)
		if news := Words(t.Progress); news != "" && !t.State.Ended() {
			lines = append(lines, Inline(news))
		}
		items = append(items, "- "+strings.Join(lines, "  \n  "))
	}
	return strings.Join(items, "\n")
}

// TaskProgress is a running task's progress bar and latest status.
func TaskProgress(t session.Task) string {
	if t.State.Ended() {
		return ""
	}
	return strings.TrimSpace(Bar(t.Progress) + " " + Words(t.Progress))
}

// TaskDetail describes one task, and ends with its latest output.
func TaskDetail(t session.Task, now time.Time) string {
	var b strings.Builder
	for _, field := range [][2]string{
		{"Task", t.ID}, {"Tool", t.Title}, {"Server", t.Handle.Server}, {"On server", t.Handle.TaskID}, {"Session", t.Session},
		{"State", string(t.State)}, {"Time", Age(t, now)}, {"Progress", TaskProgress(t)},
	} {
		if field[1] != "" {
			fmt.Fprintf(&b, "%-11s%s\n", field[0]+":", Line(field[1]))
		}
	}
	if t.Output != "" {
		fmt.Fprintf(&b, "\n%s\n", strings.TrimRight(Clean(t.Output), "\n"))
	}
	return b.String()
}

// Age says how long a task has run.
func Age(t session.Task, now time.Time) string {
	if t.State.Ended() {
		now = t.Updated
	}
	if t.Started.IsZero() || now.IsZero() {
		return "-"
	}
	return Duration(now.Sub(t.Started))
}

// Question writes a question out, with what its fields take.
func Question(q session.Question) string {
	lines := []string{Clean(q.Message)}
	if q.URL != "" {
		lines = append(lines, "Open: "+strings.Join(strings.Fields(Clean(q.URL)), ""))
	}
	for _, f := range form.Parse(q.Schema) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("- %s (%s) %s", Line(f.Name), Line(f.Hint()), Line(f.Description))))
	}
	return strings.Join(lines, "\n")
}

// Permission writes a request for consent out as plain text: the call, what it would do, and why it is asked about.
func Permission(r session.PermissionRequest) string {
	parts := []string{Line(Escape(r.Call.Title))}
	for _, d := range r.Diffs {
		parts = append(parts, strings.TrimSuffix(Diff(d), "\n"))
	}
	if r.Diffs == nil && r.Call.Activity != session.Executing && r.Kind != session.PermitPlan && !r.Call.Private {
		parts = append(parts, Escape(r.Call.Input))
	}
	return strings.Join(append(parts, cmp.Or(Consent(r.Call, r.Reasons), "This needs your consent.")), "\n")
}
