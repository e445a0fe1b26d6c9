package plaintext_test

import (
	"io"
	"strings"
	"testing"

	"github.com/belay/belay/internal/plaintext"
)

func TestWholeAndStreamedFilesAgree(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"café":                  "café",
		"\ufeffcafé\xff":        "café\xff",
		"\xff\xfec\x00\xe9\x00": "cé",
		"\xfe\xff\x00c\x00\xe9": "cé",
		"caf\xe9 \x80\n":        "café €\n",
		"é é \xff\n":            "é é \xff\n",
	} {
		if got := plaintext.Decode([]byte(data)); string(got) != want {
			t.Errorf("Decode(%q) is %q, want %q", data, got, want)
		}
		got, err := io.ReadAll(plaintext.NewDecodingReader(strings.NewReader(data), []byte(data)))
		if err != nil || string(got) != want {
			t.Errorf("NewReader(%q) gives %q and %v, want %q", data, got, err, want)
		}
	}
}

func TestStartMayEndWithinACharacter(t *testing.T) {
	const text = "a世"
	got, err := io.ReadAll(plaintext.NewDecodingReader(strings.NewReader(text), []byte(text[:3])))
	if err != nil || string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}
}
