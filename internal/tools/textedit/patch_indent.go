package textedit

import (
	"cmp"
	"fmt"
	"strings"
)

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// An indentMap holds the file's indent for each indent of a hunk's old lines.
type indentMap map[string]string

// newIndentMap fails unless the lines are nested alike in the hunk and in the file.
func newIndentMap(quoted, found []string) (indentMap, bool) {
	m := indentMap{}
	for i, line := range quoted {
		if isBlank(line) {
			continue
		}
		from, to := indentOf(line), indentOf(found[i])
		if known, ok := m[from]; ok && known != to {
			return nil, false
		}
		m[from] = to
	}
	for fromA, toA := range m {
		for fromB, toB := range m {
			if cmp.Compare(len(fromA), len(fromB)) != cmp.Compare(len(toA), len(toB)) {
				return nil, false
			}
		}
	}
	return m, true
}

// apply gives a new line the file's indent. It fails if that would be a guess.
func (m indentMap) apply(line string) (string, bool) {
	if isBlank(line) || m.changesNothing() {
		return line, true
	}
	indent := indentOf(line)
	to, ok := m[indent]
	if !ok {
		to, ok = m.shift(indent)
	}
	return to + line[len(indent):], ok
}

func (m indentMap) changesNothing() bool {
	for from, to := range m {
		if from != to {
			return false
		}
	}
	return true
}

// shift works out an indent that no old line has. All old lines must agree on it.
func (m indentMap) shift(indent string) (shifted string, ok bool) {
	for from, to := range m {
		var result string
		if deeper, isDeeper := strings.CutPrefix(indent, from); isDeeper {
			result = to + deeper
			if strings.Contains(result, " ") && strings.Contains(result, "\t") {
				return "", false
			}
		} else {
			surplus, isShallower := strings.CutPrefix(from, indent)
			if !isShallower || !strings.HasSuffix(to, surplus) {
				return "", false
			}
			result = strings.TrimSuffix(to, surplus)
		}
		if ok && result != shifted {
			return "", false
		}
		shifted, ok = result, true
	}
	return shifted, ok
}

func (t *patchTarget) errIndent(at int, problem string) error {
	return fmt.Errorf("%s. Give each line the tabs or spaces that the file has.%s", problem, QuotePlaces(t.text, []int{at}))
}
