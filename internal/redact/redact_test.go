package redact

import (
	"strings"
	"testing"
)

func TestString(t *testing.T) {
	Secret("short", "12345678", "12345678-longer", "Bearer inner-token")
	got := String("short 12345678-longer inner-token Bearer abcdefghijklmnopqrstuvwxyz bearer of news")
	if want := "short [redacted] [redacted] Bearer [redacted] bearer of news"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTerminal(t *testing.T) {
	if got := Terminal("\x1b[31mé\x1b[0m\r\n\x1b]0;title\x07\tb\x00\u009b2J\u202e\x1b"); got != "é\n\tb" {
		t.Errorf("got %q", got)
	}
}

func TestSensitive(t *testing.T) {
	for names, want := range map[string]bool{
		"OPENAI_API_KEY Authorization x-api-key GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY apiKey": true,
		"PATH HOME PWD GIT_AUTHOR_NAME SSH_AUTH_SOCK TOKENIZERS_PARALLELISM KEYBOARD Content-Type":    false,
	} {
		for name := range strings.FieldsSeq(names) {
			if Sensitive(name) != want {
				t.Errorf("Sensitive(%q) = %v", name, !want)
			}
		}
	}
}

func TestSecretsAreFoundInFlagsAndAddresses(t *testing.T) {
	Arguments([]string{"server", "--api-key=hush-one", "--token", "hush-two", "--auth", "--verbose", "--name", "my-own-server", "postgres://u:hush-three@h/db?a=b"})
	Values(map[string]string{"CONN": "postgres://u:hush-four@h"})
	URL("https://h/my-long-named-server-for-reports-v2/hush5hush5hush5hush5hush5/mcp?sig=hush-six&page=the-first")
	const plain = " --verbose my-own-server my-long-named-server-for-reports-v2 the-first"
	if got := String("hush-one hush-two hush-three hush-four hush5hush5hush5hush5hush5 hush-six" + plain); strings.Contains(got, "hush") || !strings.HasSuffix(got, plain) {
		t.Errorf("got %q", got)
	}
}
