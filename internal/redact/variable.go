package redact

import (
	"strings"
	"unicode"

	"github.com/belay/belay/internal/plaintext"
)

// LooksSecret reports whether a variable looks like a secret, by its name or by its value.
func LooksSecret(name, value string) bool {
	value = strings.TrimSpace(value)
	return isSecret(name, value) || len(secretsWithin(value)) > 0
}

// isSecret reports whether a variable's whole value is a secret.
func isSecret(name, value string) bool {
	if value == "" || isSwitch(value) || isPath(value) || isAddress(value) {
		return false
	}
	name = snakeCase(name)
	switch {
	case namesSecret(name):
		return true
	case namesPublic().MatchString(name):
		return false
	}
	return isRandom(value)
}

var (
	// moreSensitive adds to [Sensitive] the names that only variables and settings have.
	moreSensitive = plaintext.LazyRegexp(`(^|_)(pw|salt|pepper|creds|auth_ident|key_(\d+|base|prod|live|test|dev))$|_pwd$`)
	// aboutSecret matches names such as TOKEN_TTL, which say something about a secret and do not hold it.
	aboutSecret = plaintext.LazyRegexp(`_(file|path|dir|home|name|user|username|type|mode|method|header|prefix|domain|host|port|region|` +
		`endpoint|helper|command|cmd|providers?|backend|store|source|algorithm|issuer|audience|scopes?|arn|version|` +
		`ttl|age|lifetime|timeout|expiry|expiration|expires(_in)?|ms|seconds|minutes|hours|days|length|limit|size|count|rounds|enabled)$|` +
		`^git_config_key_|(public|publishable|cache|partition|primary|sort)_key$`)
	// namesPublic matches the names of values that are random and not secret.
	namesPublic = plaintext.LazyRegexp(`(^|_)(sha\d*|md5|commit|rev|revision|ref|head|hash|digest|checksum|fingerprint|signature|integrity|` +
		`id|uuid|version|tag|branch|build|(host)?name|bucket|path|dir|public|publishable|cert|certificate)(_|$)`)
	wordBreak = plaintext.LazyRegexp(`([a-z0-9])([A-Z])`)
)

// namesSecret takes a name in snake case.
func namesSecret(name string) bool {
	return (Sensitive(name) || moreSensitive().MatchString(name)) && !aboutSecret().MatchString(name)
}

// snakeCase turns npmAuthToken, auth-token and AUTH_TOKEN into lower-case words with underscores between them.
func snakeCase(name string) string {
	if strings.ContainsFunc(name, unicode.IsLower) {
		name = wordBreak().ReplaceAllString(name, "${1}_${2}")
	}
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '.' {
			return '_'
		}
		return unicode.ToLower(r)
	}, name)
}

func isSwitch(value string) bool {
	switch strings.ToLower(value) {
	case "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "auto", "always", "never":
		return true
	}
	return false
}

var (
	pathForm    = plaintext.LazyRegexp(`^(~|\.\.?|\$HOME|\$\{[\w.]+\})?/[\w.@~/: -]*$`)
	addressForm = plaintext.LazyRegexp(`^[A-Za-z][\w+.:-]*://\S*$`)
	encodedForm = plaintext.LazyRegexp(`^[\w+/.~-]{24,}={0,2}$`)
	hexForm     = plaintext.LazyRegexp(`^[0-9a-fA-F]+$`)
	uuidForm    = plaintext.LazyRegexp(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

// isPath is false for a key in base64 that happens to start with a slash.
func isPath(value string) bool {
	if !pathForm().MatchString(value) {
		return false
	}
	first, _, _ := strings.Cut(value[1:], "/")
	return strings.ContainsAny(value, ".-_ ") || first != "" && first == strings.ToLower(first) && len(first) < 12 || !isRandom(value)
}

func isAddress(value string) bool { return addressForm().MatchString(value) }

// commitLength is that of a commit's hash in hexadecimal.
const commitLength = 40

// isRandom reports whether text is long, and made by a generator of keys rather than of words.
func isRandom(text string) bool {
	if !encodedForm().MatchString(text) || uuidForm().MatchString(text) {
		return false
	}
	if hexForm().MatchString(text) {
		return len(text) >= 32 && len(text) != commitLength
	}
	// Words change between capitals, small letters and digits far less often than random text does.
	var changes, longestRun, run int
	last := otherClass
	for _, r := range text {
		now := classOf(r)
		if now == otherClass {
			run = 0
		} else {
			run++
			if last != otherClass && now != last && (last != upperClass || now != lowerClass) {
				changes++
			}
		}
		last, longestRun = now, max(longestRun, run)
	}
	return longestRun >= 16 && changes*4 >= len(text)
}

type characterClass int

const (
	otherClass characterClass = iota
	upperClass
	lowerClass
	digitClass
)

func classOf(r rune) characterClass {
	switch {
	case unicode.IsUpper(r):
		return upperClass
	case unicode.IsLower(r):
		return lowerClass
	case unicode.IsDigit(r):
		return digitClass
	}
	return otherClass
}

var (
	// knownToken matches the tokens whose issuers give them a prefix, and JSON Web Tokens.
	knownToken = plaintext.LazyRegexp(`\b(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|gl(pat|dt|rt|ptt)-[\w.-]{16,}|` +
		`sk-(ant|proj|or|svcacct)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}|[sr]k_(live|test)_[A-Za-z0-9]{12,}|whsec_\w{16,}|` +
		`xox[abeprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}|(AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|` +
		`(npm|hf|gsk|r8|shpat|sbp)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}|do[opr]_v1_[0-9a-f]{32,}|dckr_pat_[\w-]{20,}|hv[sb]\.[\w-]{20,}|` +
		`SG\.[\w-]{16,}\.[\w-]{16,}|AGE-SECRET-KEY-1[A-Z0-9]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)
	privateKey = plaintext.LazyRegexp(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(.*?-----END [A-Z0-9 ]*-----|.*)`)
	// credentials matches the value of an HTTP header that logs in.
	credentials = plaintext.LazyRegexp(`(?i)(?:^bearer|authorization["']?[:=] *["']?(?:bearer|basic|token)) +([\w.~+/=-]{8,})|` +
		`^[\w-]*(?:token|api-?key|authorization|cookie): +(\S.*)`)
	// innerSetting matches a secret among options, in a connection string, or in JSON.
	innerSetting = plaintext.LazyRegexp(`(?i)(?:password|passwd|[;\s]pwd|secret|token|(?:api|account|access|private)[_-]?key)` +
		`(?:=["']?|":\s*")([^\s"';&,$<{][^\s"';&,]*)`)
	anyAddress = plaintext.LazyRegexp(`[A-Za-z][\w+.-]*://[^\s"'<>,|\\]+`)
)

// secretsWithin returns the parts of text that are secrets by their form.
func secretsWithin(text string) []string {
	if len(text) < minSecretLength {
		return nil
	}
	found := append(knownToken().FindAllString(text, -1), privateKey().FindAllString(text, -1)...)
	for _, match := range credentials().FindAllStringSubmatch(text, -1) {
		found = append(found, match[1]+match[2])
	}
	for _, match := range innerSetting().FindAllStringSubmatch(text, -1) {
		if !isSwitch(match[1]) && !isPath(match[1]) {
			found = append(found, match[1])
		}
	}
	for _, login := range loginsIn(text) {
		found = append(found, text[login.secret.start:login.secret.end])
	}
	for _, address := range anyAddress().FindAllString(text, -1) {
		found = append(found, tokensIn(address)...)
	}
	return found
}
