package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/config"
)

// Menu is [Choices] in the order for a person: by provider and by family, with each family's newest model first.
func Menu(s config.Settings) []Choice {
	choices := Choices(s)
	ranks := make(map[string]rank, len(choices))
	for _, c := range choices {
		ranks[c.Ref] = rankOf(strings.TrimPrefix(c.Ref, c.Provider+"/"))
	}
	slices.SortStableFunc(choices, func(a, b Choice) int {
		x, y := ranks[a.Ref], ranks[b.Ref]
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(x.tier, y.tier), cmp.Compare(x.family, y.family), slices.Compare(y.version, x.version))
	})
	return choices
}

// A rank comes from a model's ID, since the catalogue has no dates.
type rank struct {
	// tier is 0 for the families that belay knows, and else 1.
	tier    int
	family  string
	version []int
}

// otherName matches the first word of an ID, and a version that is no size such as 70b.
var otherName = pattern(`^([a-z]*)(?:\D*(\d{1,2})(?:\.(\d{1,2}))?(?:[^\db]|$))?`)

func rankOf(id string) rank {
	if name := parseName(id); name.family != "" {
		return rank{0, name.family, []int{name.version}}
	}
	match := otherName().FindStringSubmatch(strings.ToLower(id[strings.LastIndex(id, "/")+1:]))
	major, _ := strconv.Atoi(match[2]) // or zero
	minor, _ := strconv.Atoi(match[3])
	return rank{1, match[1], []int{major, minor}}
}
