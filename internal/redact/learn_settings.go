package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// maxSecretsInFile bounds what one settings file adds to the work of each [Mask].
const maxSecretsInFile = 200

var (
	netrcPassword  = plaintext.LazyRegexp(`(?m)(?:^[ \t]*|\b(?:login|machine)[ \t]+\S+[ \t]+)password[ \t]+"?([^\s"=:][^\s"]*)`)
	pgpassPassword = plaintext.LazyRegexp(`(?m)^[^\s:#]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)`)
	loneToken      = plaintext.LazyRegexp(`^[\w.+/-]{16,}={0,2}$`)
)

// LearnSettings has [Mask] hide what [WithoutSecrets] would take out of a settings file. It also knows
// JSON, .netrc, .pgpass, and a file that is one token.
func LearnSettings(text string) {
	left := maxSecretsInFile
	taken := func(name, value string) {
		if left--; left < 0 {
			return
		}
		value = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(value), "<![CDATA["), "]]>")
		if !strings.Contains(value, "\n") {
			value = endComment().ReplaceAllString(value, "")
		}
		learnVariable(cmp.Or(name, tokenName), value, reachOfVariable)
	}
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "") == nil {
		text = indented.String()
	}
	takeSecrets(text, taken)
	for _, match := range append(netrcPassword().FindAllStringSubmatch(text, left), pgpassPassword().FindAllStringSubmatch(text, left)...) {
		if left--; left >= 0 {
			learn("password", match[1], min(reachOf(match[1]), asWord)) // no = or : ties it to a name
		}
	}
	if text = strings.TrimSpace(text); loneToken().MatchString(text) {
		taken("", text)
	}
}
