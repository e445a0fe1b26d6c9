//go:build unix

package proc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"testing"
)

func TestStopEndsTheWholeGroup(t *testing.T) {
	for name, tt := range map[string]struct {
		script, lastWords string
		patient           bool
	}{
		"child that cleans up":      {`trap 'printf bye; exit' TERM; printf .; while :; do sleep 0.01; done`, "bye", true},
		"child that ignores TERM":   {`trap '' TERM; printf .; exec sleep 999`, "", false},
		"grandchild that does":      {`(trap '' TERM; printf .; exec sleep 999) & wait`, "", false},
		"grandchild without parent": {`(printf .; exec sleep 999) &`, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			// The pipe ends only when every process that holds it has.
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			cmd := exec.Command("sh", "-c", tt.script)
			cmd.Stdout = w
			g, err := Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			_ = w.Close()
			if _, err := r.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if !tt.patient {
				cancel()
			}
			g.Stop(ctx)
			if rest, err := io.ReadAll(r); err != nil || string(rest) != tt.lastWords {
				t.Errorf("it wrote %q, %v", rest, err)
			}
		})
	}
}
