package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
)

// claudeSettings is what belay uses of a settings file of Claude Code's.
type claudeSettings struct {
	Permissions struct {
		Allow, Deny, Ask []string
		DefaultMode      string
	}
	Hooks           map[string][]claudeHookGroup
	DisableAllHooks bool

	// unusedKeys are those that belay has no use for, and faults the errors of the values that were left out.
	unusedKeys []string
	faults     []*yamlfile.Error
}

// readClaude expands nothing, so the file need not be trusted. It fails only if the file has no structure at all.
func readClaude(f ProjectFile) (doc claudeSettings, err error) {
	skipped := func(err error) {
		if fault, _ := errors.AsType[*yamlfile.Error](err); !strings.HasPrefix(fault.Path, "hooks.") {
			doc.unusedKeys = append(doc.unusedKeys, fault.Path)
		}
	}
	invalid := func(err error) {
		fault, _ := errors.AsType[*yamlfile.Error](err)
		doc.faults = append(doc.faults, fault)
	}
	err = yamlfile.File{Name: f.Path, Data: f.Data, Skipped: skipped, Invalid: invalid}.Decode(&doc)
	return doc, err
}

// claudeTrusted returns the parts of a file that need trust, as JSON: all of them, and its hooks alone.
func claudeTrusted(f ProjectFile) (all, hooks []byte) {
	var doc struct {
		Permissions struct {
			Allow       json.RawMessage `json:"allow,omitempty"`
			DefaultMode json.RawMessage `json:"defaultMode,omitempty"`
		} `json:"permissions,omitzero"`
		Hooks           json.RawMessage `json:"hooks,omitempty"`
		DisableAllHooks json.RawMessage `json:"disableAllHooks,omitempty"`
	}
	ignore := func(error) {}
	if (yamlfile.File{Name: f.Path, Data: f.Data, Skipped: ignore, Invalid: ignore}).Decode(&doc) != nil {
		return f.Data, f.Data
	}
	data, _ := json.Marshal(doc) // it was JSON
	return readableJSON(data), slices.Concat(doc.Hooks, doc.DisableAllHooks)
}

// A claudeTrust says which parts of a file the user has trusted. The hooks count apart, since
// Claude Code keeps adding allow rules, and a no to one of those must not end a guard.
type claudeTrust struct{ all, hooks bool }

// withClaude returns the settings with a file of Claude Code's on top. If that is not trusted, only what restricts
// applies, and wantsTrust says whether it has more.
func (s Settings) withClaude(f ProjectFile, trusted claudeTrust) (_ Settings, wantsTrust bool, err error) {
	doc, err := readClaude(f)
	if err != nil {
		return s, false, err
	}
	if err := doc.hiddenDenyList(f); err != nil {
		return s, false, err
	}
	t := claudeTranslator{file: f}
	rules := Permissions{
		Deny:  t.rules("deny", doc.Permissions.Deny, permission.ClaudeRule.Restricting),
		Ask:   t.rules("ask", doc.Permissions.Ask, permission.ClaudeRule.Restricting),
		Allow: t.allowRules(doc.Permissions.Allow),
	}
	mode := t.mode(doc.Permissions.DefaultMode)
	var hooks Hooks
	if !doc.DisableAllHooks {
		hooks = t.hooks(doc.Hooks)
	} else {
		t.note("disableAllHooks turns off only the hooks of this file")
	}
	for _, fault := range doc.faults {
		t.unused = append(t.unused, "This is left out: "+fault.Error()+".")
	}
	if len(doc.unusedKeys) > 0 {
		t.note("belay does not use %s", strings.Join(doc.unusedKeys, ", "))
	}

	loosens := s.Mode == "" && rank(mode) > rank(s.Mode)
	wantsTrust = !trusted.all && (len(rules.Allow) > 0 || loosens) || !trusted.hooks && len(hooks.All()) > 0
	if !trusted.all {
		rules.Allow = nil
	}
	if !trusted.hooks {
		hooks = Hooks{}
	}
	// Of several such files, the strictest decides.
	if mode != "" && (s.Mode == "" && (trusted.all || !loosens) || s.modeIsBorrowed && rank(mode) < rank(s.Mode)) {
		s.Mode, s.modeIsBorrowed = mode, true
	}
	s.Permissions, s.Hooks = s.Permissions.merge(rules, f.folder()), s.Hooks.merge(hooks, f.folder())
	s.Unused = slices.Concat(s.Unused, t.unused)
	s.Digest += fmt.Sprint(digest(f.Data), trusted)
	return s, wantsTrust, nil
}

// hiddenDenyList fails if a list of deny rules is lost to a slip, such as a key that stands twice or in the wrong place.
func (doc claudeSettings) hiddenDenyList(f ProjectFile) error {
	for _, fault := range doc.faults {
		if path := strings.ToLower(fault.Path); path == "permissions" || path == "permissions.deny" {
			return fault
		}
	}
	lists := len(claudeDenyList().FindAll(lineComment().ReplaceAll(plaintext.Decode(f.Data), nil), -1))
	if lists > 1 || lists == 1 && len(doc.Permissions.Deny) == 0 {
		return fmt.Errorf("%s: a list of deny rules stands twice, or outside \"permissions\"", f.Path)
	}
	return nil
}

var (
	claudeDenyList = plaintext.LazyRegexp(`"(?i:deny)"\s*:\s*\[\s*"[A-Z]`)
	lineComment    = plaintext.LazyRegexp(`(?m)^\s*//.*`)
)

// A claudeTranslator turns the entries of one file into belay's, and notes those that it cannot.
type claudeTranslator struct {
	file   ProjectFile
	unused []string
}

func (t *claudeTranslator) note(format string, args ...any) {
	if sentence := t.file.Path + ": " + fmt.Sprintf(format, args...) + "."; !slices.Contains(t.unused, sentence) {
		t.unused = append(t.unused, sentence)
	}
}

func (t *claudeTranslator) rule(text string) permission.ClaudeRule {
	root := t.file.folder()
	if root == "" {
		root = filepath.Dir(t.file.Path)
	}
	return permission.ClaudeRule{Text: text, File: t.file.Path, Root: root}
}

func (t *claudeTranslator) rules(list string, entries []string, translate func(permission.ClaudeRule) ([]permission.Rule, error)) (all []permission.Rule) {
	for _, text := range entries {
		rules, err := translate(t.rule(text))
		if err != nil {
			t.note("the %s rule %q does not hold: %v", list, plaintext.Line(text, 100), err)
		}
		all = append(all, rules...)
	}
	return all
}

// allowRules sums up those that do not hold. Claude Code stores many a one-off command, and to lose one costs only a question.
func (t *claudeTranslator) allowRules(entries []string) []permission.Rule {
	own := claudeTranslator{file: t.file}
	rules := own.rules("allow", entries, permission.ClaudeRule.Allowing)
	if len(own.unused) > 1 {
		own.unused = []string{fmt.Sprintf("%s Nor do %d more.", own.unused[0], len(own.unused)-1)}
	}
	t.unused = append(t.unused, own.unused...)
	return rules
}

var claudeModes = map[string]permission.Mode{"": "", "default": permission.ModeAsk, "manual": permission.ModeAsk, "plan": permission.ModePlan, "acceptedits": permission.ModeEdit}

func (t *claudeTranslator) mode(name string) permission.Mode {
	mode, known := claudeModes[keyword(name)]
	if !known {
		t.note("the defaultMode %q does not hold; set mode in belay's own settings", plaintext.Line(name, 40))
	}
	return mode
}

func (t *claudeTranslator) hooks(events map[string][]claudeHookGroup) (all Hooks) {
	lists := map[string]*[]Hook{
		claudecode.PreToolUse: &all.BeforeTool, claudecode.PostToolUse: &all.AfterTool, claudecode.PostToolUseFailure: &all.AfterTool,
		claudecode.SessionStart: &all.SessionStart, claudecode.UserPromptSubmit: &all.Prompt, claudecode.Stop: &all.TurnEnd, claudecode.Notification: &all.NeedsUser,
	}
	var unknown []string
	for _, event := range slices.Sorted(maps.Keys(events)) {
		list := lists[event]
		if list == nil && len(events[event]) > 0 {
			unknown = append(unknown, plaintext.Line(event, 40))
			continue
		}
		for _, group := range events[event] {
			*list = append(*list, t.group(event, group)...)
		}
	}
	if unknown != nil {
		t.note("the hooks for %s do not run, since belay has no such event", strings.Join(unknown, ", "))
	}
	return all
}
