package coding

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/tool"
)

const (
	// After a match has woken the model, the next must wait for a pause. It doubles while
	// matches keep coming, so that a chatty command costs few requests.
	firstPause, longestPause = 2 * time.Second, 5 * time.Minute
	// maxWakeOn is the length of the longest pattern.
	maxWakeOn = 1000
	// maxScan is the most output that is searched at one reading, and maxOpenLine how
	// long a line without an end is kept for the next.
	maxScan, maxOpenLine = 4 << 20, 64 << 10
)

func compileWakeOn(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxWakeOn {
		return nil, fmt.Errorf("wake_on is longer than %d bytes", maxWakeOn)
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("wake_on is no RE2 expression: %w", err)
	}
	return compiled, nil
}

// A watcher wakes the model for the lines of a command's output that match. A nil
// watcher does nothing.
type watcher struct {
	stream  tool.Stream
	run     *runner.Run
	pattern *regexp.Regexp
	// offset is the start of the first line that has no end yet, and openMatched is set
	// if that line has matched already, as a prompt does.
	offset      int64
	openMatched bool

	matches chan string // the first that has not woken the model
	stopped chan struct{}
	waking  sync.WaitGroup
}

func newWatcher(stream tool.Stream, run *runner.Run, wakeOn string) *watcher {
	pattern, err := compileWakeOn(wakeOn)
	if wakeOn == "" || err != nil { // it was checked before the command ran
		return nil
	}
	w := &watcher{stream: stream, run: run, pattern: pattern, offset: stream.Offset(), matches: make(chan string, 1), stopped: make(chan struct{})}
	w.waking.Go(w.wake)
	return w
}

func (w *watcher) advance(status runner.Status) {
	if w == nil {
		return
	}
	data, skipped := w.run.Since(status, w.offset, maxScan)
	w.offset += skipped
	for raw := range bytes.Lines(data) {
		line := strings.TrimRight(plaintext.RenderTerminal(raw), "\n")
		matched := w.pattern.MatchString(line)
		if matched && !w.openMatched {
			select {
			case w.matches <- plaintext.Head(maskLine(line, raw), maxPiece/8):
			default: // it comes with the one that waits
			}
		}
		w.openMatched = w.openMatched || matched
		if raw[len(raw)-1] == '\n' || len(raw) > maxOpenLine {
			w.offset, w.openMatched = w.offset+int64(len(raw)), false
		}
	}
}

// maskLine masks a line that was rendered from raw, and that may have no end yet.
func maskLine(line string, raw []byte) string {
	if bytes.HasSuffix(raw, []byte("\n")) {
		return redact.Mask(line)
	}
	return redact.MaskGrowing(line, 0)
}

func (w *watcher) wake() {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		quietSince := time.Now()
		select {
		case line := <-w.matches:
			w.stream.Wake(line)
		case <-w.stopped:
			return
		}
		if time.Since(quietSince) > pause {
			pause = firstPause
		}
		select {
		case <-time.After(pause):
		case <-w.stopped:
			return
		}
	}
}

func (w *watcher) stop() {
	if w != nil {
		close(w.stopped)
		w.waking.Wait()
	}
}
