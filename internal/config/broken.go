package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
)

// ErrDenyRulesUnread is wrapped by the fault of a project's file that may hold deny rules which cannot be read.
var ErrDenyRulesUnread = errors.New("belay cannot read the file's deny rules, so it takes no prompt until the file is mended")

// guards are what still applies of a broken file.
type guards struct {
	mode permission.Mode
	deny []permission.Rule
	// faults are those of the deny rules that were left out.
	faults []error
	// complete is set if the file has no other list of deny rules.
	complete bool
}

var (
	comment   = plaintext.LazyRegexp(`(?m)(^|\s)(#|//).*`)
	denyWord  = plaintext.LazyRegexp(`(?i)\bdeny\b`)
	denyKey   = plaintext.LazyRegexp(`(?i)\bdeny["']?\s*:`)
	mayDeny   = plaintext.LazyRegexp(`(?i)\bdeny\W*[:\[]`)
	emptyDeny = plaintext.LazyRegexp(`(?i)"deny"\s*:\s*\[\s*\]`)
	// guardBlock is a key at the top of a YAML file, with the lines that belong to it.
	guardBlock = plaintext.LazyRegexp(`(?im)^(permissions|mode) *:.*(\n([ \t#\-\]}].*|$))*`)
)

// readGuards reads what it can of a broken file. Only a trusted file's variables are expanded.
func readGuards(f ProjectFile, trusted bool) guards {
	if f.Foreign() { // of those, only Claude Code's have deny rules
		return guards{complete: f.format() != claudeFormat || !mayDeny().Match(emptyDeny().ReplaceAll(plaintext.Decode(f.Data), nil))}
	}
	text := strings.ReplaceAll(string(plaintext.Decode(f.Data)), "\r\n", "\n")
	uncommented := comment().ReplaceAllString(text, "")
	g, err := decodeGuards(f.Path, text, len(denyKey().FindAllString(uncommented, -1)), trusted)
	if err == nil {
		return g
	}
	// The syntax error may be in another key, or be a list's missing colon.
	lists := len(denyWord().FindAllString(uncommented, -1))
	if g, err = decodeGuards(f.Path, onlyGuardBlocks(text), lists, trusted); err != nil {
		g.complete = lists == 0
	}
	return g
}

// onlyGuardBlocks blanks the other lines, so that each line keeps its number.
func onlyGuardBlocks(text string) string {
	var kept strings.Builder
	done := 0
	for _, at := range guardBlock().FindAllStringIndex(text, -1) {
		kept.WriteString(strings.Repeat("\n", strings.Count(text[done:at[0]], "\n")) + text[at[0]:at[1]])
		done = at[1]
	}
	return kept.String()
}

// decodeGuards takes how many lists of deny rules the whole file seems to have.
func decodeGuards(name, text string, lists int, trusted bool) (g guards, err error) {
	var doc struct {
		Mode        permission.Mode
		Permissions struct {
			Deny  []permission.Rule
			Allow json.RawMessage
		}
	}
	misread := false
	note := func(err error) {
		fault, _ := errors.AsType[*yamlfile.Error](err)
		switch path := strings.ToLower(fault.Path); {
		case strings.HasPrefix(path, "permissions.deny["):
			g.faults = append(g.faults, err)
		case path == "mode":
			doc.Mode = ""
		case strings.HasPrefix(path, "permissions"): // a misspelt key there may be the list
			misread = true
		}
	}
	file := yamlfile.File{Name: name, Data: []byte(text), Skipped: note, Invalid: note}
	if trusted {
		file.Expand = expand
	}
	if err := file.Decode(&doc); err != nil {
		return guards{}, err
	}
	if doc.Permissions.Deny != nil {
		lists--
	}
	g.mode, g.deny, g.complete = doc.Mode, doc.Permissions.Deny, lists <= 0 && !misread
	return g, nil
}

// withGuards returns the settings with the deny rules of a broken file, and its mode unless that is looser.
func (s Settings) withGuards(f ProjectFile, g guards) Settings {
	if g.mode != "" && rank(g.mode) <= rank(s.Mode) {
		s.Mode = g.mode
	}
	s.Permissions, s.Digest = s.Permissions.merge(Permissions{Deny: g.deny}, f.folder()), s.Digest+fmt.Sprint("!", g.mode, g.deny)
	return s
}

// explain adds to a broken file's fault what has become of its deny rules.
// hasLastGood is set if an earlier state of the file still applies.
func (g guards) explain(fault error, hasLastGood bool) error {
	if !g.complete && !hasLastGood {
		return fmt.Errorf("%w; %w", fault, ErrDenyRulesUnread)
	}
	for _, bad := range g.faults[:min(len(g.faults), maxNotices)] {
		if bad.Error() != fault.Error() {
			fault = errors.Join(fault, bad)
		}
	}
	switch {
	case !g.complete:
		return fmt.Errorf("%w; the file's deny rules stay as they were before this change", fault)
	case len(g.faults) > 0:
		return fmt.Errorf("%w; a deny rule with an error refuses nothing, and the file's other deny rules apply", fault)
	case len(g.deny) > 0:
		return fmt.Errorf("%w; the file's deny rules still apply", fault)
	}
	return fault
}

// mayHoldRules reports whether a file that could not be read may have deny rules. A folder or a pipe has none.
func (f ProjectFile) mayHoldRules() bool {
	info, err := os.Stat(f.Path)
	return (!f.Foreign() || f.format() == claudeFormat) && (errors.Is(err, fs.ErrPermission) || err == nil && info.Mode().IsRegular())
}
