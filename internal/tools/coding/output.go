package coding

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
)

const (
	// maxPiece is the most that the model gets at a time of the output of a running command.
	maxPiece = 8 << 10
	// maxRendered is how much of each end of a command's output is read. It is far more
	// than a result holds, since a progress bar folds to one line.
	maxRendered = 1 << 20
)

// renderOutput returns a command's output from an offset on, as a person would see it.
func renderOutput(run *runner.Run, status runner.Status, from int64) string {
	start, gap, end := run.Ends(status, from, maxRendered)
	if gap == 0 {
		return strings.TrimRight(plaintext.RenderTerminal(maskPiece(run, status, from, append(start, end...))), "\n")
	}
	start, end = maskPiece(run, runner.Status{}, from, start), maskPiece(run, status, status.Size-int64(len(end)), end)
	return strings.TrimRight(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", plaintext.RenderTerminal(start), gap, plaintext.RenderTerminal(end)), "\n")
}

// maskPiece hides the secrets in a piece of output that starts at an offset. The journal could not
// recognize one that begins before the piece, or that the command has not finished printing.
func maskPiece(run *runner.Run, status runner.Status, offset int64, piece []byte) []byte {
	if offset == 0 && status.Exit != nil {
		return piece
	}
	const lookBack = 4 << 10
	before, _ := run.Since(runner.Status{Size: offset}, max(offset-lookBack, 0), lookBack)
	text := string(before) + string(piece)
	if status.Exit == nil {
		return []byte(redact.MaskGrowing(text, len(before)))
	}
	return []byte(redact.MaskPart(text, len(before), len(text)))
}

// shortOutput is renderOutput, cut to about limit bytes.
func shortOutput(run *runner.Run, status runner.Status, from int64, limit int) string {
	text := renderOutput(run, status, from)
	if len(text) <= limit && fits(text) {
		return text
	}
	return cutMiddle(text, limit, "the rest is in "+logName(run, status))
}

func logName(run *runner.Run, status runner.Status) string {
	if status.Size > runner.MaxLog {
		return fmt.Sprintf("%s (its first %d MiB)", run.LogPath(), runner.MaxLog>>20)
	}
	return run.LogPath()
}

// withExit adds what the model must know of a command's end.
func withExit(output string, exit *runner.Exit) string {
	if exit.Code != 0 || output == "" {
		output = strings.TrimLeft(fmt.Sprintf("%s\n[%s]", output, exit), "\n")
	}
	if exit.Left {
		output += "\n[It left a process running, which is no task. The user ends it with /tasks cancel all. For a server, use background.]"
	}
	return output
}

// Output returns what a command has printed so far, up to a mebibyte of each end. It returns "" once
// the command's folder has gone, which happens only if its result holds all.
func (s *Shell) Output(call string) string {
	if !filepath.IsLocal(call) || filepath.Base(call) != call {
		return ""
	}
	run := runner.Attach(runFolder(s.folder, call))
	return redact.Mask(renderOutput(run, run.Peek(), 0))
}
