package redact

import (
	"strings"
	"testing"
)

// learnOnly gives a test the secrets of this file, and no others.
func learnOnly(t *testing.T, dotenv string) {
	secrets, named := learned.secrets, learned.named
	learned.secrets, learned.named = nil, nil
	t.Cleanup(func() { learned.secrets, learned.named = secrets, named })
	LearnDotenv(dotenv)
}

func TestDotenvIsLearnedHoweverItIsSaved(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffA_KEY=made-up-1\r\nB=plain-value\r\n":                     "\ufeffA_KEY=[redacted:A_KEY]\r\nB=plain-value\r\n",
		"export A_KEY = \"made up#1\" # mine":                            "export A_KEY = \"[redacted:A_KEY]\" # mine",
		"A_KEY=made$UP-1 # a # b\nB_KEY='made\"up\\2'":                   "A_KEY=[redacted:A_KEY] # a # b\nB_KEY='[redacted:B_KEY]'",
		"use flake\nit's \"broken\nA_KEY: made-up-1":                     "use flake\nit's \"broken\nA_KEY: [redacted:A_KEY]",
		"B=\"never closed\nA_KEY=\"made-up-1\"":                          "B=\"never closed\nA_KEY=\"[redacted:A_KEY]\"",
		"# A_KEY=made-up-1\nA_KEY=made-up-2":                             "# A_KEY=[redacted:A_KEY]\nA_KEY=[redacted:A_KEY.2]",
		"DB=postgres://me:made%40up-1@db/app\n# made@up-1":               "DB=postgres://me:[redacted:DB]@db/app\n# [redacted:DB.2]",
		"K=\"-----BEGIN PRIVATE KEY-----\nbWFkZXVwMQ\n-----END A-----\"": "K=\"-----BEGIN PRIVATE KEY-----\n[redacted:K]\n-----END A-----\"",
		"A_KEY=your-api-key-here\nB_KEY=${OTHER_KEY}\nC_KEY=short":       "A_KEY=your-api-key-here\nB_KEY=${OTHER_KEY}\nC_KEY=short",
	} {
		learnOnly(t, file)
		if got := Mask(file); got != want {
			t.Errorf("%q gives %q, want %q", file, got, want)
		}
	}
}

func TestMaskLeavesOrdinaryTextAlone(t *testing.T) {
	learnOnly(t, "POSTGRES_PASSWORD=postgres\nPASSWORD=password\nPW=sunflower\nA_KEY=test_signing\nDB=shop_local\nDB_PASS=shop_local\nB_KEY=\"made\\\"up/1\"")
	for _, text := range []string{
		"import postgres; password = 1; PASSWORD=password", "a sunflower", "def test_signing_works", "use shop_local;",
		"postgres://user:${PASSWORD}@host postgres://user:password@host f'redis://{u}:{p}@h' amqp://%s:%s@h",
		"ssh://git@host:22/a http://localhost:3000/@vite http://host:80,me@example.com", "https://[redacted:A]@host https://me:[redacted:A]@host",
	} {
		if got := Mask(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"PW=sunflower\nsunflower\n'PW': 'sunflower'":           "PW=[redacted:PW]\n[redacted:PW]\n'PW': '[redacted:PW]'",
		"mysql -ptest_signing":                                 "mysql -p[redacted:A_KEY]",
		`made"up/1 made%22up%2F1`:                              "[redacted:B_KEY.2] [redacted:B_KEY.2]",
		"https://me:a@b,c@host/a https://" + randomText + "@h": "https://me:[redacted:password]@host/a https://[redacted:password]@h",
	} {
		if got := Mask(text); got != want || Mask(got) != got {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestNoPieceOfACutSecretShows(t *testing.T) {
	learnOnly(t, "A_KEY=QZ1QZ2QZ3QZ4")
	const text = "a QZ1QZ2QZ3QZ4 b https://me:QZ5QZ6QZ7@host c"
	for cut := range len(text) + 1 {
		if got := MaskPart(text, 0, cut) + MaskPart(text, cut, len(text)); strings.ContainsAny(got, "QZ") {
			t.Errorf("cut at %d: %q", cut, got)
		}
		if got := MaskGrowing(text[:cut], 0) + MaskGrowing(text, cut); strings.Count(got, "Q") > 1 {
			t.Errorf("growing, cut at %d: %q", cut, got)
		}
	}
}

func TestUnmask(t *testing.T) {
	learnOnly(t, "A_KEY=made-up-1")
	const two, m = "A=x://u:one1@a/1\nB=x://u:two2@b/2\n", passwordMask
	for _, c := range []struct{ name, old, edited, want, refusal string }{
		{name: "kept", old: "a=made-up-1\n", edited: "new\nb='[redacted:A_KEY]'\n", want: "new\nb='made-up-1'\n"},
		{name: "another file", old: "a\n", edited: "[redacted:A_KEY]", refusal: "does not hold"},
		{name: "real text", old: "say [redacted:A_KEY]", edited: "tell [redacted:A_KEY]", want: "tell [redacted:A_KEY]"},
		{name: "both", old: "# [redacted:A_KEY]\na=made-up-1", edited: "b=[redacted:A_KEY]\n# [redacted:A_KEY]", want: "b=made-up-1\n# [redacted:A_KEY]"},
		{name: "swapped", old: two, edited: "B=x://u:" + m + "@b/3\nA=x://u:" + m + "@a/4\n", want: "B=x://u:two2@b/3\nA=x://u:one1@a/4\n"},
		{name: "new host", old: two, edited: "A=x://u:" + m + "@b/1\nB=x://u:" + m + "@b/2\n", want: "A=x://u:one1@b/1\nB=x://u:two2@b/2\n"},
		{name: "unclear", old: two, edited: "C=x://u:" + m + "@c\n", refusal: "several secrets"},
		{name: "exposed", old: "x://u:one1@a", edited: "p = " + m, refusal: "exposed"},
		{name: "broken", old: "a=made-up-1", edited: "a=[redacted]", refusal: "broken mask"},
	} {
		got, err := Unmask(c.old, c.edited)
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) || c.refusal == "" && (err != nil || got != c.want) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}
