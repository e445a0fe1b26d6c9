package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// An IgnoredKey is a key of a file's front matter that does something in another agent, and nothing in belay.
type IgnoredKey struct {
	Path, Key string
	// real is Path without links. One folder of skills is often linked into several places.
	real string
}

// ignoredInCommands are the keys of a command or a skill that change what happens. Others, such as a colour or a licence, only describe.
var ignoredInCommands = strings.Fields("allowed-tools disallowed-tools model effort context agent hooks paths")

// ignoredInAgent returns those of a subagent.
func ignoredInAgent(head frontMatter) []string {
	keys := strings.Fields("hooks maxTurns skills mcpServers memory effort background")
	if !slices.Contains([]string{"plan", "default"}, plainKey(head.PermissionMode)) {
		keys = append(keys, "permissionMode")
	}
	if !strings.Contains(head.Model, "/") && !strings.EqualFold(head.Model, "inherit") { // an alias, such as opus
		keys = append(keys, "model")
	}
	return keys
}

func (l *loader) noteIgnored(path string, head frontMatter, keys []string) {
	for _, key := range keys {
		if !slices.Contains(head.keys, plainKey(key)) {
			continue
		}
		found := IgnoredKey{path, key, paths.Resolve(path)}
		if !slices.ContainsFunc(l.Ignored, func(k IgnoredKey) bool { return k.Key == key && k.real == found.real }) {
			l.Ignored = append(l.Ignored, found)
		}
	}
}

// DescribeIgnored returns a sentence for each key, which names up to most files.
func (f Files) DescribeIgnored(most int) (sentences []string) {
	var keys []string
	files := map[string][]string{}
	for _, k := range f.Ignored {
		if files[k.Key] == nil {
			keys = append(keys, k.Key)
		}
		files[k.Key] = append(files[k.Key], paths.Short(f.top, k.Path))
	}
	for _, key := range keys {
		named := files[key]
		if len(named) > most {
			named = append(named[:most], fmt.Sprintf("%d more", len(named)-most))
		}
		sentences = append(sentences, fmt.Sprintf("The key %s does nothing in %s.", key, strings.Join(named, ", ")))
	}
	return sentences
}
