package coding

import (
	"fmt"

	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/tool"
)

// A Printer is a [tool.Call] that can show a command's output as it comes.
type Printer interface {
	// Print takes text that is safe to write to a terminal.
	Print(text string)
}

// maxBurst is the most output that is shown for one reading of a command's
// status. It is more than a terminal's scrollback usually holds.
const maxBurst = 512 << 10

// liveOutput passes each byte of a command's output to a Printer once.
type liveOutput struct {
	to     Printer // nil if no one watches
	run    *runner.Run
	offset int64
	filter redact.Stream
}

func newLiveOutput(call tool.Call, run *runner.Run) *liveOutput {
	printer, _ := call.(Printer)
	return &liveOutput{to: printer, run: run}
}

func (l *liveOutput) advance(status runner.Status) {
	if l.to == nil {
		return
	}
	data, skipped := l.run.Since(status, l.offset, maxBurst)
	l.offset = status.Size
	var text string
	if skipped > 0 {
		l.filter = redact.Stream{} // what it holds back may be the start of a key
		text = fmt.Sprintf("\n[… %d bytes left out …]\n", skipped)
	}
	text += l.filter.Write(data)
	if exit := status.Exit; exit != nil {
		text += l.filter.Flush()
		if exit.Note != "" {
			text += "\n[" + redact.String(exit.Note) + "]\n"
		}
	}
	l.to.Print(text)
}
