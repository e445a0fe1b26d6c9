package queue

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

func FuzzProgress(f *testing.F) {
	f.Add(`(\S+)/(\S+)`, "1,000/2,000\rNaN/Inf\n\x1b[1mdone\x9b")
	f.Add(`(?P<total>\d+)%|(x)`, "50%")
	f.Add(`(.*)`, "-1\n1e999")
	f.Fuzz(func(t *testing.T, expression, output string) {
		var pattern config.Pattern
		if pattern.UnmarshalText([]byte(expression)) != nil {
			return
		}
		p := progress(session.Progress{}, []byte(output), pattern.Regexp)
		if _, err := json.Marshal(p); err != nil || p.Done < 0 || p.Total < 0 || len(p.Message) > maxMessage || strings.ContainsAny(p.Message, "\r\n\x1b\u009b") {
			t.Errorf("got %+v, %v", p, err)
		}
	})
}
