//go:build zed && linux

package zed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// A wire is the messages between Zed and each belay that it starts, read from
// belay's trace. A message is "to editor JSON" or "from editor JSON", with its
// keys in alphabetical order.
type wire struct {
	t     *testing.T
	trace string
	start int // the messages before this one belong to earlier steps
}

func (w *wire) messages() []string {
	data, err := os.ReadFile(w.trace)
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	var messages []string
	for line := range strings.Lines(string(data)) {
		var record struct {
			Msg     string
			Message json.RawMessage
		}
		// The last line may be half written.
		if json.Unmarshal([]byte(line), &record) == nil && strings.HasSuffix(record.Msg, " editor") {
			messages = append(messages, record.Msg+" "+string(record.Message))
		}
	}
	return messages[w.start:]
}

// skip leaves the messages so far out of later checks.
func (w *wire) skip() { w.start += len(w.messages()) }

// matching returns the messages that match all the regular expressions.
func (w *wire) matching(patterns ...string) []string {
	messages := w.messages()
	for _, pattern := range patterns {
		re := regexp.MustCompile(pattern)
		messages = slices.DeleteFunc(messages, func(m string) bool { return !re.MatchString(m) })
	}
	return messages
}

// has waits for a message that matches all the patterns.
func (w *wire) has(patterns ...string) {
	w.t.Helper()
	must(w.t, testkit.Until(fmt.Sprintf("a message with %q in %s", patterns, w.trace), func() bool {
		return len(w.matching(patterns...)) > 0
	}))
}

// hasExactly checks how many such messages there are now.
func (w *wire) hasExactly(n int, patterns ...string) {
	w.t.Helper()
	if found := w.matching(patterns...); len(found) != n {
		w.t.Errorf("%d messages have %q, want %d:\n%s", len(found), patterns, n, strings.Join(found, "\n"))
	}
}

func (w *wire) turnEnds() {
	w.t.Helper()
	w.has(`^to editor`, `"stopReason":"end_turn"`)
}

// sessionID returns the ID of the thread that Zed has just opened.
func (w *wire) sessionID() string {
	const reply = `"result":.*"sessionId":"([^"]+)"`
	w.has(reply)
	return regexp.MustCompile(reply).FindStringSubmatch(w.matching(reply)[0])[1]
}
