package config

import (
	"cmp"
	"fmt"
	"os"
	"regexp"

	"github.com/belay/belay/internal/redact"
)

var variable = regexp.MustCompile(`\$(\$?)\{([A-Za-z_]\w*)(:-([^}]*))?\}`)

// expand replaces ${VAR} and ${VAR:-default}. $${VAR} stands for a plain
// ${VAR}, and any other dollar sign is text: passwords and scripts have them.
func expand(text string) (string, error) {
	var unset error
	text = variable.ReplaceAllStringFunc(text, func(reference string) string {
		match := variable.FindStringSubmatch(reference)
		escaped, name, hasDefault, fallback := match[1] != "", match[2], match[3] != "", match[4]
		if escaped {
			return reference[1:]
		}
		value, ok := os.LookupEnv(name)
		if !ok && !hasDefault && unset == nil {
			unset = fmt.Errorf("the environment variable %s is not set; set it where belay starts, or write ${%[1]s:-default}", name)
		}
		if redact.Sensitive(name) {
			redact.Secret(value)
		}
		return cmp.Or(value, fallback)
	})
	return text, unset
}
