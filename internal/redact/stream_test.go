package redact

import "testing"

func TestStreamGivesTheSameWhereverItsInputIsCut(t *testing.T) {
	Secret("sk-stream-secret-s")
	for input, want := range map[string]string{
		"\x1b[31mred\x1b[0m é\r\x1b[K\x1b[2A":              "\x1b[31mred\x1b[0m é\r\x1b[K\x1b[2A",
		"a\x1b]52;c;aGk=\x07b\x1b]0;title\x1b\\c\x1b[6n\a": "abc",
		"\x1b[?1049h\x1b[2J\x1bcx\x1b":                     "x",
		"key sk-stream-secret-s":                           "key [redacted]",
		"key sk-stream-secret-s\nsk-s":                     "key [redacted]\nsk-s",
		"sk-\x1b[1mstream\x1b[m-secret-s\n":                "[redacted]\n",
		"Bearer abcdefghijklmnopqrstuvwxyz ok":             "Bearer [redacted] ok",
		"bad \xff byte":                                    "bad \ufffd byte",
	} {
		for cut := range len(input) + 1 {
			var s Stream
			if got := s.Write([]byte(input[:cut])) + s.Write([]byte(input[cut:])) + s.Flush(); got != want {
				t.Errorf("%q cut at %d gives %q, want %q", input, cut, got, want)
			}
		}
	}
}
