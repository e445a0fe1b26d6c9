package config

import (
	"os"
	"strings"
	"testing"
)

func TestRemoveServer(t *testing.T) {
	for _, c := range []struct{ name, before, after string }{
		{"first", "mcpServers:\n  # mine\n  a/b: {command: x}\n  c: {command: y} # fast\n", "mcpServers:\n  # mine\n  c: {command: y} # fast\n"},
		{"last", "servers:\n  c: {command: y}\n  # off: {command: z}\n  a/b: {command: x}\n", "servers:\n  c: {command: y}\n  # off: {command: z}\n"},
		{"only", "# top\nmcp_servers: # list\n  # note\n  a/b:\n    command: x\nmode: edit # usual\n", "# top\nmcp_servers: # list\n# note\nmode: edit # usual\n"},
		{"JSON", "{// top\n\"context_servers\": {\"c\": {\"command\": \"y\"}, \"a/b\": {\"command\": \"x\"}}}", "{// top\n\"context_servers\": {\"c\": {\"command\": \"y\"}}}"},
		{"anchor", "mcpServers:\n  a/b: &base {command: x}\n  c: *base\n", ""},
		{"missing", "mcpServers:\n  c: {command: y}\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			dirs := Dirs{Config: t.TempDir(), State: t.TempDir()}
			if err := os.WriteFile(dirs.File(), []byte(c.before), 0o600); err != nil {
				t.Fatal(err)
			}
			err := RemoveServer(dirs, "a/b")
			want, refused := c.after, c.after == ""
			if refused {
				want = c.before
			}
			data, _ := os.ReadFile(dirs.File())
			if got := strings.ReplaceAll(string(data), "\n\n", "\n"); got != want || (err != nil) != refused {
				t.Errorf("%v; got:\n%s\nwant:\n%s", err, got, want)
			}
		})
	}
}
