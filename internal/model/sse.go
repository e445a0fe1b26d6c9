package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const (
	maxEvent = 64 << 20
	// maxStream ends an endless answer, which the stall timeout would not catch.
	maxStream = 256 << 20
	// maxCalls is lower, since a call cannot be stored or shown in pieces.
	maxCalls = 32 << 20
)

var errLongEvent = fmt.Errorf("the provider sent an event of more than %d MiB", maxEvent>>20)

var errLongStream = fmt.Errorf("the provider's answer is longer than the limit of %d MiB; set maxTokens for the model", maxStream>>20)

var errLongCalls = fmt.Errorf("the calls in the provider's answer are longer than the limit of %d MiB; set maxTokens for the model", maxCalls>>20)

var errCut = temporary("the connection ended before the answer was complete; try again")

// keepalive matches OpenAI's events. Other servers send comments, or empty deltas.
var keepalive = regexp.MustCompile(`^\{ ?(\}|"type": ?"(ping|keepalive)")`)

// read decodes server-sent events up to the one that closes the answer.
func (a *answer) read(body io.Reader, decode decoder) error {
	lines := bufio.NewScanner(flushingReader{body, a.beforeWait})
	lines.Buffer(make([]byte, 32<<10), maxEvent)
	var data, stray []byte
	for size := 0; !a.closed && lines.Scan(); {
		line := lines.Bytes()
		size += len(line)
		switch value, isData := bytes.CutPrefix(line, []byte("data:")); {
		case size > maxStream:
			return errLongStream
		case len(data) > maxEvent:
			return errLongEvent
		case isData:
			data = append(data, bytes.TrimSpace(value)...)
		case len(line) == 0 && len(data) > 0:
			a.emptyDelta = false
			if err := decode(a, data); err != nil {
				return err
			}
			if a.callBytes > maxCalls {
				return errLongCalls
			}
			if !a.emptyDelta && !keepalive.Match(data) {
				a.watch.alive()
			} else {
				a.watch.keptAlive()
			}
			data = data[:0]
		case bytes.HasPrefix(line, []byte(":")):
			a.watch.keptAlive()
		case len(stray) < 4096 && !isFraming(line):
			stray = append(stray, line...)
		}
	}
	// Some servers leave out the last blank line. Half an event means that the stream was truncated.
	if json.Valid(data) || string(data) == done {
		if err := decode(a, data); err != nil {
			return err
		}
	}
	switch {
	case a.stop != "":
		return nil
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return errLongEvent
	case len(stray) > len("event"):
		return notAStream(stray)
	}
	return errCut
}

// notAStream is the error for text that came in the place of events.
func notAStream(text []byte) error {
	if json.Valid(text) && bytes.Contains(text, []byte(`"error"`)) { // Google's errors are not framed as events
		return streamError(text)
	}
	return fmt.Errorf("expected a stream of events, got: %s; check the provider's type and baseUrl", errorMessage(text))
}

func isFraming(line []byte) bool {
	name, _, _ := bytes.Cut(line, []byte(":"))
	return len(name) == 0 || string(name) == "event" || string(name) == "id" || string(name) == "retry"
}

// A flushingReader flushes before each read, so that no text waits for the network.
type flushingReader struct {
	io.Reader
	flush func()
}

func (r flushingReader) Read(p []byte) (int, error) {
	r.flush()
	return r.Reader.Read(p)
}

func unmarshal(data []byte, event any) error {
	if err := json.Unmarshal(data, event); err != nil {
		return fmt.Errorf("cannot read an event from the provider: %w; check the provider's type", err)
	}
	return nil
}
