package coding

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// The most that a model gets of any result's text.
const (
	maxLines = 2000
	maxBytes = 50 << 10
)

func fits(text string) bool {
	return len(text) <= maxBytes && strings.Count(strings.TrimSuffix(text, "\n"), "\n") < maxLines
}

// A Cutter keeps the results of any tool within what a model gets.
type Cutter struct{ folder string }

// Cut shortens a result. A text that is too long
// keeps its head and tail, and the whole of it goes to a file.
func (c Cutter) Cut(call string, r tool.Result) tool.Result {
	var (
		texts []string
		rest  []session.Part
	)
	for _, p := range r.Content {
		switch {
		case p.Type == session.TextPart:
			texts = append(texts, p.Text)
		case p.Type == session.ResourcePart && p.Data == nil:
			texts = append(texts, p.URI+"\n"+p.Text)
		case len(p.Data) > maxImage: // it would make every later request fail
			rest = append(rest, session.Plain(fmt.Sprintf("[%s of %d KiB left out; %s]", p.Type, len(p.Data)>>10, c.keep(call+"-"+fmt.Sprint(len(rest)), p.Data)))...)
			r.Content = nil
		default:
			rest = append(rest, p)
		}
	}
	text := strings.Join(texts, "\n")
	if fits(text) && r.Content != nil {
		return r
	}
	if !fits(text) {
		where := "the rest is in " + r.WholeIn
		if r.WholeIn == "" {
			where = c.keep(call+".txt", []byte(text))
		}
		text = cutMiddle(text, maxBytes, where)
	}
	if text != "" {
		rest = append(session.Plain(text), rest...)
	}
	return tool.Result{Content: rest, IsError: r.IsError, ExitCode: r.ExitCode}
}

// keep stores data, and says where.
func (c Cutter) keep(name string, data []byte) string {
	path := filepath.Join(c.folder, name)
	err := os.MkdirAll(c.folder, 0o700)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return "the rest could not be kept: " + err.Error()
	}
	return "all of it is in " + path
}

// Each half leaves room for the note between them.
const halfLines, noteBytes = maxLines/2 - 3, 600

// cutMiddle keeps the two ends of a text in limit bytes, and says where the whole is.
func cutMiddle(text string, limit int, where string) string {
	half := (limit - noteBytes) / 2
	// A secret that the cut goes through could not be recognized afterwards.
	if len(text) > 4*limit {
		text = redact.MaskPart(text, 0, 2*limit) + redact.MaskPart(text, len(text)-2*limit, len(text))
	} else {
		text = redact.Mask(text)
	}
	if len(text) <= limit && fits(text) {
		return text
	}
	return fmt.Sprintf("%s\n[… cut here, as the output is too long; %s …]\n%s", head(text, half), where, tail(text, half))
}

func head(text string, halfBytes int) string {
	lines := strings.SplitN(plaintext.Head(text, halfBytes), "\n", halfLines+1)
	if len(lines) > 1 && len(lines[len(lines)-1]) < 1000 || len(lines) > halfLines {
		lines = lines[:len(lines)-1] // it is cut short, or past the limit
	}
	return strings.Join(lines, "\n")
}

func tail(text string, halfBytes int) string {
	lines := strings.Split(plaintext.Tail(text, halfBytes), "\n")
	if len(lines) > 2 && len(lines[0]) < 1000 {
		lines = lines[1:]
	}
	return strings.Join(lines[max(0, len(lines)-halfLines):], "\n")
}
