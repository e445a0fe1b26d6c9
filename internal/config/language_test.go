package config

import (
	"strings"
	"testing"
)

func TestLanguageServersInUse(t *testing.T) {
	t.Setenv("BELAY_READY_LANGUAGE_SERVERS", "")
	for text, want := range map[string]string{
		"{}":                    "clangd gopls ty rust-analyzer tsc",
		"false":                 "",
		"{go: false, c: 'off'}": "ty rust-analyzer tsc",
		"{python: {command: [pyright-langserver]}}":                    "pyright-langserver clangd gopls rust-analyzer tsc",
		"{zig: {command: [zls], extensions: [zig], markers: [a.zig]}}": "zls clangd gopls ty rust-analyzer tsc",

		"{zig: {command: [zls]}}": "zig needs a command, extensions and markers",
		"{'a*': false}":           "is not a name",
		"{go: gopls}":             "is neither false nor an entry",
		"{go: {command: ['']}}":   "name a program",
	} {
		s, err := Defaults().parse("f", "", []byte("languageServers: "+text))
		var programs []string
		for _, server := range s.LanguageServers.InUse() {
			programs = append(programs, server.Command[0])
		}
		if got := strings.Join(programs, " "); err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
