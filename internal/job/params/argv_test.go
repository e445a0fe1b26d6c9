package params

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhichWordsAShellReads(t *testing.T) {
	set, values := Set{"t": {}}, Values{"t": json.RawMessage(`"a; b"`)}
	for command, refused := range map[string]bool{
		"bash|-Eeuc|make {{t}}":                      true,
		"bash|-c|-o|errexit|+x|make {{t}}":           true,
		"bash|-cO|extglob|make {{t}}":                true,
		"fish|--command=make {{t}}":                  true,
		"ssh|host|deploy {{t}}":                      true,
		"env|/usr/bin/ssh|host|deploy|{{t}}":         true,
		"su|-c|make {{t}}":                           true,
		"su|-cmake {{t}}":                            true,
		"su|-|ci|--command|make {{t}}":               true,
		"runuser|ci|--session-command=make {{t}}":    true,
		"python3|-c|print('{{t}}')":                  true,
		"uv|run|python3.12|-X|dev|-c|print('{{t}}')": true,
		"node|--eval=run('{{t}}')":                   true,
		"perl|-ne|print if /{{t}}/":                  true,
		"awk|-F|,|/{{t}}/":                           true,
		"python3|-c|print(sys.argv)|{{t}}":           false,
		"python3|train.py|-c|{{t}}":                  false,
		"python3|-m|pytest|-c|{{t}}":                 false,
		"awk|-v|t={{t}}|$1 == t|{{t}}":               false,
		"flock|lock|-c|make {{t}}":                   true,
		`sh|-c|exec "$@"|sh|ssh|host|deploy {{t}}`:   true,

		`sh|-c|make "$1"|sh|{{t}}`:               false,
		`bash|-Eeuco|pipefail|make "$1"|-|{{t}}`: false,
		"bash|build.sh|{{t}}":                    false,
		"bash|build.sh|-config={{t}}":            false,
		"runuser|-u|ci|--|make|{{t}}":            false,
		"gcc|-c|{{t}}":                           false,
	} {
		if _, err := set.Argv(strings.Split(command, "|"), values); (err != nil) != refused {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
