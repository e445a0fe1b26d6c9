package plaintext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRender(t *testing.T) {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, c := range map[string]struct{ output, want string }{
		"plain":           {"a\tb\n\nc", "a\tb\n\nc"},
		"bar":             {"\r\x1b[32m 9%\x1b[0m\r\x1b[32m100%\x1b[0m\ndone\n", "100%\ndone\n"},
		"crlf":            {"a\r\n\r\nb\r\n", "a\n\nb\n"},
		"erased":          {"compiling many things\r\x1b[Kok\n", "ok\n"},
		"spinner":         {"wait |\b/\b-\bdone", "wait done"},
		"two bars":        {"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"},
		"link":            {"\x1b]8;;http://x\x1b\\né\x1b]8;;\x07 b", "né b"},
		"open escape":     {"a\x1b]0;title\nb\n", "a\nb\n"},
		"cleared":         {"error\x1b[2J\x1b[Hagain", "error\nagain"},
		"names":           {"a\x00b c\x00", "a\nb c\n"},
		"legacy text":     {"caf\xe9\n", "caf\ufffd\n"},
		"far move":        {"a\x1b[999999999Cb", "a" + strings.Repeat(" ", maxGap) + "b"},
		"binary and text": {"before\n" + string(noise) + "\nafter\n", "before\n[binary data, 20001 bytes]\nafter\n"},
		"long":            {strings.Repeat("x\r\n", 3*height), strings.Repeat("x\n", 3*height)},
	} {
		if got := RenderTerminal([]byte(c.output)); got != c.want {
			t.Errorf("%s: got %.200q, want %.200q", name, got, c.want)
		}
	}
}

func FuzzRender(f *testing.F) {
	f.Add([]byte("a\x1b[2A\x1b[1K\rb\x1b[J\n\x00\xff"))
	f.Fuzz(func(t *testing.T, output []byte) {
		if got := RenderTerminal(output); !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) {
			t.Errorf("%q gives %q", output, got)
		}
	})
}
