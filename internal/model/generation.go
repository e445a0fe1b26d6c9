package model

import (
	"strconv"
	"strings"
)

// The families of models whose generations are known.
const (
	claude = "claude"
	gpt    = "gpt"
	gemini = "gemini"
)

// makers holds, for each family, the catalogue's name for the company that makes it.
var makers = map[string]string{claude: "anthropic", gpt: "openai", gemini: "gemini"}

// A modelName is the parsed ID of a Claude, GPT or Gemini model, however a provider spells it. It is zero
// for any other model.
type modelName struct {
	family string
	// plain lacks the provider's prefix, the date and the revision, and has
	// hyphens for dots: claude-sonnet-4-5.
	plain string
	// version is 405 for 4.5, and 0 if the id has none.
	version int
}

var (
	familyPattern = pattern(`(?:^|[^a-z0-9])((claude|gpt|gemini)(?:[^a-z].*)?)$`)
	// These have similar names, but are open models or not made for text.
	lookalikePattern = pattern(`gpt-?(oss|j\b|neo|2\b|4all)|distill|gguf|audio|realtime|image|embedding|banana`)
	suffixPattern    = pattern(`([-@](20\d{6}|20\d\d-\d\d-\d\d|latest|default))?(-v1|-v\d+:\d+)?(:.*)?$`)
	// Azure leaves out the dot, as in gpt-35-turbo.
	versionPattern = pattern(`^[a-z-]+?(\d)(?:(\d)|-(\d\d?))?o?(?:-|$)`)
)

func parseName(id string) modelName {
	id = strings.ToLower(id[strings.LastIndex(id, "/")+1:])
	if !strings.Contains(id, claude) && !strings.Contains(id, gpt) && !strings.Contains(id, gemini) {
		return modelName{} // return early, since a menu has hundreds of these
	}
	match := familyPattern().FindStringSubmatch(id)
	if match == nil || lookalikePattern().MatchString(id) {
		return modelName{}
	}
	plain := suffixPattern().ReplaceAllString(match[1], "")
	plain = strings.ReplaceAll(strings.ReplaceAll(plain, ".", "-"), "_", "-")
	return modelName{family: match[2], plain: plain, version: versionOf(plain)}
}

func versionOf(plain string) int {
	match := versionPattern().FindStringSubmatch(plain)
	if match == nil || match[1] == "1" && match[2] != "" { // 10 and up are not 1.x
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2] + match[3]) // or zero
	return major*100 + minor
}

// A generation is what a family's models have in common from one version on.
type generation struct {
	from              int
	window, maxTokens int64
	// efforts is nil if they do not reason.
	efforts  []string
	effort   string
	budgeted bool
}

var allEfforts = []string{"low", "medium", "high", "xhigh", "max"}

// generations has each family's newest first.
var generations = map[string][]generation{
	claude: {
		{from: 407, window: 1_000_000, maxTokens: 128_000, efforts: allEfforts, effort: "high"},
		{from: 406, window: 200_000, maxTokens: 64_000, efforts: usualEfforts, effort: "high"},
		{from: 405, window: 200_000, maxTokens: 64_000, efforts: usualEfforts, budgeted: true},
		{from: 307, window: 200_000, maxTokens: 32_000, efforts: usualEfforts, budgeted: true},
		{from: 305, window: 200_000, maxTokens: 8192, budgeted: true},
		{window: 200_000, maxTokens: 4096, budgeted: true},
	},
	gpt: {
		{from: 506, window: 1_050_000, maxTokens: 128_000, efforts: allEfforts, effort: "medium"},
		{from: 500, window: 400_000, maxTokens: 128_000, efforts: usualEfforts, effort: "medium"},
		{from: 400, window: 128_000, maxTokens: 4096},
		{window: 16_385, maxTokens: 4096},
	},
	gemini: {
		{from: 300, window: 1_048_576, maxTokens: 65_536, efforts: usualEfforts, effort: "medium"},
		{from: 205, window: 1_048_576, maxTokens: 65_536, efforts: usualEfforts, budgeted: true},
		{window: 1_048_576, maxTokens: 8192, budgeted: true},
	},
}

// generation assumes that a name without a version is of the newest generation.
func (n modelName) generation() (generation, bool) {
	if n.family == gpt && strings.Contains(n.plain, "-chat") { // ChatGPT's own, which refuse an effort
		return generation{window: 128_000, maxTokens: 16_384}, true
	}
	for _, g := range generations[n.family] {
		if n.version == 0 || n.version >= g.from {
			return g, true
		}
	}
	return generation{}, false
}
