package redact

import (
	"regexp"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// WithoutSecrets returns the text of a tool's settings file with its secrets taken out.
// It knows INI, TOML, YAML, XML, Java's properties and the shell's assignments.
// A secret's setting stays, with an empty value, and an address loses only its login.
// Text without secrets is returned as it is.
func WithoutSecrets(settings string) string { return takeSecrets(settings, func(_, _ string) {}) }

// takeSecrets is [WithoutSecrets], and tells of each secret that it takes out. A name may be empty.
func takeSecrets(settings string, taken func(name, value string)) string {
	settings = withoutLogins(settings, taken)
	if strings.HasPrefix(strings.TrimLeft(settings, "\ufeff \t\r\n"), "<") {
		settings = emptyElements(settings, taken)
	} else {
		settings = emptySettings(settings, taken)
	}
	settings = privateKey().ReplaceAllStringFunc(settings, func(key string) string {
		taken("private_key", key)
		return ""
	})
	var out strings.Builder
	for line := range strings.Lines(settings) {
		for _, secret := range secretsWithin(line) {
			// A short one could be a part of any word on the line.
			if len(secret) >= minSecretLength {
				taken("", secret)
				line = strings.ReplaceAll(line, secret, "")
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

func withoutLogins(text string, taken func(name, value string)) string {
	var out strings.Builder
	done := 0
	for _, login := range loginsIn(text) {
		out.WriteString(text[done:login.start])
		taken("password", text[login.secret.start:login.secret.end])
		done = login.end
	}
	return out.String() + text[done:]
}

var (
	element = plaintext.LazyRegexp(`(?s)<([\w.-]+)(?:\s[^<>]*)?>(<!\[CDATA\[.*?\]\]>|[^<]+)</`)
	// namedValue is how Maven writes an HTTP header.
	namedValue = plaintext.LazyRegexp(`<name>([^<]+)</name>\s*<value>([^<]+)</`)
	// namedAttribute is how NuGet writes a setting.
	namedAttribute = plaintext.LazyRegexp(`(?:key|name)="([^"]+)"\s+value="([^"]+)"`)
)

func emptyElements(xml string, taken func(name, value string)) string {
	for _, form := range []*regexp.Regexp{element(), namedValue(), namedAttribute()} {
		var out strings.Builder
		done := 0
		for _, at := range form.FindAllStringSubmatchIndex(xml, -1) {
			if isSecretSetting(xml[at[2]:at[3]], xml[at[4]:at[5]]) {
				out.WriteString(xml[done:at[4]])
				taken(xml[at[2]:at[3]], xml[at[4]:at[5]])
				done = at[5]
			}
		}
		xml = out.String() + xml[done:]
	}
	return xml
}

var (
	// settingName matches a name and what parts it from its value.
	settingName = plaintext.LazyRegexp(`([\w.-]+)["']?[ \t]*(=|:[ \t])[ \t]*`)
	// quotedValue may span lines.
	quotedValue = plaintext.LazyRegexp(`(?s)^(""".*?"""|'''.*?'''|"(\\.|[^"\\])*"|'[^']*')`)
	// restOfLine goes on after a backslash at a line's end.
	restOfLine = plaintext.LazyRegexp(`^(\\\r?\n|[^\r\n])*`)
	oneWord    = plaintext.LazyRegexp(`^(\\.|[^\s"';,}])*`)
	// lineStart matches what may stand before the first name on a line. npm puts a registry there.
	lineStart  = plaintext.LazyRegexp(`^[\x{feff}\s#;-]*(export\s+|//\S*:)?["']?$`)
	blockStart = plaintext.LazyRegexp(`^[|>][+-]?$`)
)

func emptySettings(text string, taken func(name, value string)) string {
	var out strings.Builder
	done := 0
	for _, at := range settingName().FindAllStringSubmatchIndex(text, -1) {
		if at[0] < done {
			continue
		}
		before := text[strings.LastIndexByte(text[:at[0]], '\n')+1 : at[0]]
		isYAML := text[at[4]] == ':'
		value, quoted := valueAt(text[at[1]:], before, isYAML)
		if !isSecretSetting(text[at[2]:at[3]], strings.Trim(value, `"'`)) {
			continue
		}
		taken(text[at[2]:at[3]], strings.Trim(value, `"'`))
		out.WriteString(text[done:at[1]])
		switch {
		case quoted:
			out.WriteString(value[:1] + value[:1])
		case isYAML && lineStart().MatchString(before):
			out.WriteString(`""`)
		}
		done = at[1] + len(value)
	}
	return out.String() + text[done:]
}

// valueAt returns the value that text starts with. The line has before in front of the value's name.
func valueAt(text, before string, isYAML bool) (value string, quoted bool) {
	first := lineStart().MatchString(before)
	// Within a string, a quote ends that string and does not start a value.
	inString := !first && strings.Count(strings.TrimSuffix(before, `"`), `"`)%2 == 1
	if value = quotedValue().FindString(text); value != "" && !inString {
		return value, true
	}
	if !first {
		return oneWord().FindString(text), false
	}
	value = restOfLine().FindString(text)
	switch {
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
		return "", false // the settings within are judged one by one
	case strings.Contains(before, "export"):
		if !isReference(value) {
			value = oneWord().FindString(text)
		}
	case isYAML && blockStart().MatchString(value):
		indent := len(before) - len(strings.TrimLeft(before, " "))
		block := regexp.MustCompile(`^(\r?\n` + strings.Repeat(" ", indent) + ` [^\r\n]*)*`)
		value += block.FindString(text[len(value):])
	}
	return value, false
}

var gitSigningKey = plaintext.LazyRegexp(`^((0x)?[0-9A-Fa-f]{8,64}!?|(key::|ssh-|ecdsa-|sk-).*|.*@.*)$`)

func isSecretSetting(name, value string) bool {
	value = strings.TrimSpace(value)
	switch {
	case isReference(value) && !strings.HasPrefix(value, "{"): // Maven puts an encrypted password in braces
		return false
	case strings.EqualFold(name, "signingKey") && gitSigningKey().MatchString(value):
		return false // it only says which key to use
	}
	return isSecret(name, value) || credentials().MatchString(value) && strings.EqualFold(name, "extraHeader")
}
