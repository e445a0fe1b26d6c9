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
	// maxScan is the most output that a follower searches at one reading.
	maxScan = 4 << 20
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
	stream tool.Stream
	run    *runner.Run
	// next is the offset from which a match is new.
	next int64

	// matcher stands in for a runner of the last release, which does not search its output.
	// It has got as far as searched.
	matcher  *runner.Matcher
	searched int64

	matches chan string // the first that has not woken the model
	stopped chan struct{}
	waking  sync.WaitGroup
}

func newWatcher(stream tool.Stream, run *runner.Run, wakeOn string) *watcher {
	if wakeOn == "" {
		return nil
	}
	from := stream.Offset()
	matcher, err := runner.NewMatcher(wakeOn, from)
	if err != nil { // it was checked before the command ran
		return nil
	}
	w := &watcher{stream: stream, run: run, next: from, matcher: matcher, searched: from, matches: make(chan string, 1), stopped: make(chan struct{})}
	w.waking.Go(w.wake)
	return w
}

func (w *watcher) advance(status runner.Status) {
	if w == nil {
		return
	}
	if !status.Watched {
		output, _ := w.run.Since(status, w.searched, maxScan)
		w.matcher.Search(output)
		w.searched, status.Matches = status.Size, w.matcher.Matches()
	}
	for _, match := range status.Matches {
		if match.Offset < w.next {
			continue
		}
		w.next = match.Offset + 1
		select {
		case w.matches <- maskLine(strings.TrimRight(plaintext.RenderTerminal(match.Line), "\n"), match.Line):
		default: // it comes with the one that waits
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
