package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

const (
	// maxListed bounds each list, and maxOutputLines the end of a failed check's output.
	maxListed, maxOutputLines = 50, 10
	// maxLastWords is in bytes.
	maxLastWords = 4 << 10
)

// String returns the report as plain lines that are safe in a terminal.
func (r Report) String() string {
	lines := []string{strings.TrimSuffix("Outcome: "+string(cmp.Or(r.Outcome, "none yet"))+" · "+plaintext.Line(r.Why, 1000), " · ")}
	if r.Goal.Check != "" {
		lines = append(lines, "Goal: "+view.Line(r.Goal.Text))
		lines = append(lines, r.describeCheck()...)
	}
	if r.Unreached != "" {
		lines = append(lines, "No check has proved this work, and the last goal was not reached: "+view.Line(r.Unreached))
	}
	if r.SetupFailed {
		lines = append(lines, "The command of worktree.setup has failed.")
	}
	lines = append(lines, r.describeFiles()...)
	lines = append(lines, "Time: "+view.Duration(cmp.Or(r.Ended, time.Now()).Sub(r.Started)), "Cost: "+view.Dollars(r.Cost))
	lines = append(lines, section("Refused:", r.Refused, view.Line)...)
	lines = append(lines, section("Still running:", r.Running, view.Line)...)
	if r.Outcome == session.OutcomeCutOff {
		lines = append(lines, "To go on: belay sessions continue "+r.Session)
	}
	if r.Goal.Check != "" && (r.Outcome == session.OutcomeStuck || r.Outcome == session.OutcomeStopped) {
		lines = append(lines, "To go on, give the goal again: with /goal, or with --until and --resume "+r.Session)
	}
	if r.Branch != "" && len(r.Files) > 0 {
		lines = append(lines, "These changes were made in a worktree. To take them over: belay sessions merge "+r.Session)
	}
	if r.LastWords != "" {
		words := r.LastWords
		if len(words) > maxLastWords {
			words = "…" + plaintext.Tail(words, maxLastWords)
		}
		lines = append(lines, "The model's last words:", indent(words)) // so that none of them passes for a line of the report
	}
	return view.Clean(strings.Join(lines, "\n"))
}

func (r Report) describeCheck() []string {
	head, last := "Check: "+view.Line(r.Goal.Check)+" · ", r.Checks
	switch {
	case last.Runs == 0:
		return []string{head + "no run has ended"}
	case last.Passed && last.Warning != "":
		return []string{fmt.Sprintf("%spassed in run %d", head, last.Runs), indent(last.Warning)}
	case last.Passed:
		return []string{fmt.Sprintf("%spassed in run %d", head, last.Runs)}
	}
	head += fmt.Sprintf("failed in run %d", last.Runs)
	if last.ExitCode != nil {
		head += fmt.Sprintf(", with exit code %d", *last.ExitCode)
	}
	lines := []string{head}
	output := slices.Collect(strings.Lines(last.Output))
	for _, line := range output[max(0, len(output)-maxOutputLines):] {
		lines = append(lines, indent(view.Line(line)))
	}
	return lines
}

func (r Report) describeFiles() (lines []string) {
	var added, removed int
	var tests, inCheck []File
	for _, f := range r.Files {
		added, removed = added+f.Added, removed+f.Removed
		if f.IsInCheck {
			inCheck = append(inCheck, f)
		} else if f.IsTest {
			tests = append(tests, f)
		}
	}
	lines = section(fmt.Sprintf("Files changed: %d (+%d -%d)", len(r.Files), added, removed), r.Files, File.describe)
	if lines == nil {
		lines = []string{"Files changed: none"}
	}
	if r.Ignored > 0 {
		lines = append(lines, fmt.Sprintf("Files changed that git ignores: %d", r.Ignored))
	}
	if r.Gap != "" {
		lines = append(lines, "More may have changed: "+view.Line(r.Gap))
	}
	lines = append(lines, section("Look at these, since the check names them:", inCheck, File.describe)...)
	return append(lines, section("Look at these, since they are tests:", tests, File.describe)...)
}

func (f File) describe() string {
	verb := "changed"
	if f.Deleted {
		verb = "deleted"
	} else if f.Created {
		verb = "created"
	}
	counts := fmt.Sprintf("+%d -%d", f.Added, f.Removed)
	if f.Note != "" {
		counts = view.Line(f.Note)
	}
	return fmt.Sprintf("%s %s (%s)", verb, redact.QuoteIfUnsafe(f.Path), counts)
}

// section returns nothing for no items.
func section[T any](title string, items []T, describe func(T) string) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{title}
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, indent(describe(item)))
	}
	if more := len(items) - maxListed; more > 0 {
		lines = append(lines, indent(fmt.Sprintf("and %d more", more)))
	}
	return lines
}

// indent marks each line, since an editor drops leading spaces.
func indent(text string) string { return "│ " + strings.ReplaceAll(view.Clean(text), "\n", "\n│ ") }

// Notice returns the report as a reply in the session.
func (r Report) Notice() session.Notice {
	return session.Notice{Level: session.LevelReply, Text: view.Fence(r.String()), Wraps: true}
}
