package redact

import (
	"regexp"
	"strings"
	"testing"
)

// learnOnly gives a test the secrets of this file, and no others.
func learnOnly(t *testing.T, dotenv string) {
	secrets := learned.secrets
	learned.secrets = nil
	t.Cleanup(func() { learned.secrets = secrets })
	LearnDotenv(dotenv)
}

var tagForm = regexp.MustCompile(`\.[0-9a-f]{6}\]`)

func maskUntagged(text string) string { return tagForm.ReplaceAllString(Mask(text), "]") }

func TestDotenvIsLearnedHoweverItIsSaved(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffA_KEY=made-up-1\r\nB=plain-value\r\n":                     "\ufeffA_KEY=[redacted:A_KEY]\r\nB=plain-value\r\n",
		"export A_KEY = \"made up#1\" # mine":                            "export A_KEY = \"[redacted:A_KEY]\" # mine",
		"A_KEY=made$UP-1 # a # b\nB_KEY='made\"up\\2'":                   "A_KEY=[redacted:A_KEY] # a # b\nB_KEY='[redacted:B_KEY]'",
		"use flake\nit's \"broken\nA_KEY: made-up-1":                     "use flake\nit's \"broken\nA_KEY: [redacted:A_KEY]",
		"B=\"never closed\nA_KEY=\"made-up-1\"":                          "B=\"never closed\nA_KEY=\"[redacted:A_KEY]\"",
		"# A_KEY=made-up-1\nA_KEY=made-up-2":                             "# A_KEY=[redacted:A_KEY]\nA_KEY=[redacted:A_KEY]",
		"DB=postgres://me:made%40up-1@db/app\n# made@up-1":               "DB=postgres://me:[redacted:DB]@db/app\n# [redacted:DB]",
		"K=\"-----BEGIN PRIVATE KEY-----\nbWFkZXVwMQ\n-----END A-----\"": "K=\"-----BEGIN PRIVATE KEY-----\n[redacted:K]\n-----END A-----\"",
		"A_KEY=your-api-key-here\nB_KEY=${OTHER_KEY}\nC_KEY=short":       "A_KEY=your-api-key-here\nB_KEY=${OTHER_KEY}\nC_KEY=short",
	} {
		learnOnly(t, file)
		if got := maskUntagged(file); got != want {
			t.Errorf("%q gives %q, want %q", file, got, want)
		}
	}
}

func TestMaskLeavesOrdinaryTextAlone(t *testing.T) {
	learnOnly(t, "POSTGRES_PASSWORD=postgres\nPASSWORD=password\nPW=sunflower\nA_PASS=shop_secret\nDB=shop_local\nDB_PASS=shop_local\nB_KEY=\"made\\\"up/1\"")
	for _, text := range []string{
		"import postgres; password = 1; PASSWORD=password", "a sunflower", "def shop_secret_works", "use shop_local;",
		"postgres://user:${PASSWORD}@host postgres://user:password@host f'redis://{u}:{p}@h' amqp://%s:%s@h",
		"ssh://git@host:22/a http://localhost:3000/@vite http://host:80,me@example.com", "https://[redacted:A]@host https://me:[redacted:A]@host",
	} {
		if got := Mask(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"PW=sunflower\nsunflower\n'PW': 'sunflower'":           "PW=[redacted:PW]\n[redacted:PW]\n'PW': '[redacted:PW]'",
		"mysql -pshop_secret":                                  "mysql -p[redacted:A_PASS]",
		`made"up/1 made%22up%2F1`:                              "[redacted:B_KEY] [redacted:B_KEY]",
		"https://me:a@b,c@host/a https://" + randomText + "@h": "https://me:[redacted:password]@host/a https://[redacted:password]@h",
	} {
		if got := maskUntagged(text); got != want || Mask(got) != got {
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
	a := Mask("made-up-1")
	const two, m = "A=x://u:one1@a/1\nB=x://u:two2@b/2\n", passwordMask
	for _, c := range []struct{ name, old, edited, want, refusal string }{
		{name: "kept", old: "a=made-up-1\n", edited: "new\nb='" + a + "'\n", want: "new\nb='made-up-1'\n"},
		{name: "another file", old: "a\n", edited: "[redacted:A_KEY]", refusal: "does not hold"},
		{name: "real text", old: "say [redacted:A_KEY]", edited: "tell [redacted:A_KEY]", want: "tell [redacted:A_KEY]"},
		{name: "both", old: "# " + a + "\na=made-up-1", edited: "b=" + a + "\n# " + a, want: "b=made-up-1\n# " + a},
		{name: "no tag", old: "a=made-up-1", edited: "b=[redacted:A_KEY]", refusal: "does not hold"},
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

func TestMaskMeansOneValueInAnyOrderOfLearning(t *testing.T) {
	const file = "API_KEY=made-up-new-2\n# API_KEY=made-up-old-1\n"
	learnOnly(t, "API_KEY=made-up-old-1")
	LearnDotenv(file)
	read := Mask(file)
	learnOnly(t, file)
	if got, err := Unmask(file, read+"PORT=1"); err != nil || got != file+"PORT=1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPlainWordsAreMaskedOnlyBesideTheirName(t *testing.T) {
	for _, value := range []string{"user_settings", "userSettings", "auth_token", "my-app:user-settings-v2", "preferences"} {
		learnOnly(t, "STORAGE_KEY="+value)
		text := value + ".js\n" + value + "\nload('" + value + "')\nSTORAGE_KEY="
		if got := maskUntagged(text + value); got != text+"[redacted:STORAGE_KEY]" {
			t.Errorf("%s gives %q", value, got)
		}
	}
	learnOnly(t, "A_KEY=qZxKwPbnTrLm\nPASSPHRASE=correct horse battery staple\nDB_PASSWORD=blue_whale")
	got := maskUntagged("use qZxKwPbnTrLm, correct horse battery staple, blue_whale.js\nblue_whale")
	if want := "use [redacted:A_KEY], [redacted:PASSPHRASE], blue_whale.js\n[redacted:DB_PASSWORD]"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAShortPasswordIsMaskedBesideItsName(t *testing.T) {
	const file = "DB_PASSWORD=hunter2\nADMIN_PIN=4815\nLED_PIN=13\nPASS=test\n"
	learnOnly(t, file)
	if got, want := maskUntagged(file+"hunter2 has 4815"), "DB_PASSWORD=[redacted:DB_PASSWORD]\nADMIN_PIN=[redacted:ADMIN_PIN]\nLED_PIN=13\nPASS=test\nhunter2 has 4815"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestSettingsAreLearned(t *testing.T) {
	const secret = "bWFkZS11cC0x9Qz7"
	for _, file := range []string{
		"//r.example.invalid/:_authToken=%s", "[http]\n\textraheader = AUTHORIZATION: basic %s", "token = \"%s\" # mine", "password = %s # mine",
		"<settings><password>%s</password></settings>", `{"auths":{"r":{"auth":"%s"}}}`, "machine h login me password %s", "h:5432:db:me:%s",
		"https://me:%s@h", "%s\n", "-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n-----END OPENSSH PRIVATE KEY-----\n", "h:\n  oauth_token: %s\n",
	} {
		learnOnly(t, "")
		LearnSettings(strings.ReplaceAll(file, "%s", secret))
		if got := Mask("it is " + secret); strings.Contains(got, secret) {
			t.Errorf("%q is not learned", file)
		}
	}
}

func TestTokensAreMaskedByTheirForm(t *testing.T) {
	learnOnly(t, "")
	const body = "Zq8madeUp3Kx7Lw2Vn5Rt9Bc4Hd6Jf1Gs0Ya"
	for _, start := range []string{"ghp_", "npm_", "sk-ant-", "glpat-", "http.extraheader=AUTHORIZATION: basic "} {
		text := "see " + start + body + " here"
		if got, err := Unmask(text, Mask(text)+"!"); strings.Contains(Mask(text), "madeUp") || err != nil || got != text+"!" {
			t.Errorf("%q is read as %q, and written as %q, %v", text, Mask(text), got, err)
		}
	}
	if got := MaskGrowing("ghp_"+body[:12], 0); strings.Contains(got, "madeUp") {
		t.Errorf("the start of a token shows: %q", got)
	}
	for _, text := range []string{
		"ghp_" + strings.Repeat("x", 36), "npm_config_registry", "sk-proj-spinner-with-a-long-name", "sk_test_" + body, "eyJhbGciOiJIUzI1.eyJzdWIiOiIx." + body,
	} {
		if got := Mask(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
