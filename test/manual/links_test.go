package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	localLink  = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	prose := func(page string) string { return fencedCode.ReplaceAllString(read(t, page), "") }
	linked := map[string]bool{}
	for _, page := range glob(t, "README.md", "CHANGELOG.md", "docs/*.md") {
		for _, link := range localLink.FindAllStringSubmatch(prose(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !hasAnchor(prose(target), link[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, link[2])
			}
			linked[target] = linked[target] || filepath.Base(page) == "README.md"
		}
	}
	for _, page := range glob(t, "docs/*.md") {
		if !linked[page] {
			t.Errorf("the README does not lead to %s", page)
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
