package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/permission"
)

// untrusted is a file of which only the restrictions are read. The rest is not even expanded or validated,
// since that registers secrets, and redacting a secret that a repository chose could hide a command from
// the user.
type untrusted struct {
	Tasks       Tasks
	Mode        permission.Mode
	KeepWorking json.RawMessage
	Permissions struct {
		Deny  []permission.Rule
		Allow json.RawMessage
	}

	Model, FallbackModel, Providers, Servers, Inputs, MalwareCheck, Limits, Jobs, Hooks, Sandbox, LanguageServers, Worktree json.RawMessage

	MCPServers     json.RawMessage `yaml:"mcpServers"`
	ContextServers json.RawMessage `yaml:"context_servers"`
}

// Restricted returns the settings with those parts of a file that only restrict,
// and whether it has others, which need the user's trust.
func (s Settings) Restricted(f ProjectFile) (_ Settings, wantsTrust bool, err error) {
	if list := findServerList(f); list.alone {
		return s, list.hasEntries, list.err
	}
	doc := untrusted{Tasks: s.Tasks}
	noteVariables := func(text string) (string, error) {
		wantsTrust = wantsTrust || variable().MatchString(text)
		return text, nil
	}
	if err := (yamlfile.File{Name: f.Path, Data: f.Data, Expand: noteVariables, Skipped: s.skipper(f.Path)}).Decode(&doc); err != nil {
		if g := readGuards(f, false); wantsTrust && g.complete {
			for _, bad := range g.faults[:min(len(g.faults), maxNotices)] {
				s.Notices = append(slices.Clip(s.Notices), "A deny rule is left out: "+bad.Error())
			}
			return s.withGuards(f, g), true, nil // the value may be good once it is expanded
		}
		return s, false, err
	}
	loosens := doc.Mode != "" && rank(doc.Mode) > rank(s.Mode)
	if !loosens {
		s.Mode = cmp.Or(doc.Mode, s.Mode)
	}
	endsSooner := doc.Tasks.endSoonerThan(s.Tasks)
	if !endsSooner {
		s.Tasks = doc.Tasks
	}
	s.Permissions, s.Digest = s.Permissions.merge(Permissions{Deny: doc.Permissions.Deny}, f.folder()), s.Digest+"?"+f.Digest()
	others := []json.RawMessage{
		doc.Permissions.Allow, doc.Model, doc.FallbackModel, doc.KeepWorking, doc.Providers, doc.Servers, doc.MalwareCheck, doc.Limits, doc.Jobs, doc.Hooks,
		doc.Sandbox, doc.MCPServers, doc.ContextServers, doc.LanguageServers, doc.Worktree,
	}
	return s, wantsTrust || loosens || endsSooner || slices.ContainsFunc(others, func(v json.RawMessage) bool { return len(v) > len("{}") }), nil
}

// endSoonerThan reports whether t could cancel or lose a task that would finish under other.
func (t Tasks) endSoonerThan(other Tasks) bool {
	shorter := func(a, b time.Duration) bool { return a != 0 && (b == 0 || a < b) } // zero is no limit
	missesChanges := t.Timeout != 0 && t.MaxPollInterval > max(other.MaxPollInterval, t.Timeout/2)
	return shorter(t.Timeout, other.Timeout) || shorter(t.TTL, other.TTL) || missesChanges
}

// With returns the settings with a trusted file on top. Lists are joined, and an
// entry replaces one of its name. No file of a project can choose the mode full,
// or keepWorking.
func (s Settings) With(f ProjectFile) (Settings, error) {
	if list := findServerList(f); list.alone {
		return s.withServers(f, list.bare)
	}
	top, err := s.parse(f.Path, f.folder(), f.Data)
	if err != nil {
		return s, err
	}
	if top.Mode == permission.ModeFull && s.Mode != permission.ModeFull {
		return s, fmt.Errorf("%s: only your own settings or --mode can choose the mode full", f.Path)
	}
	if top.KeepWorking != s.KeepWorking {
		return s, fmt.Errorf("%s: only your own settings or --keep-working can choose keepWorking", f.Path)
	}
	return top, nil
}

func merged[M ~map[string]V, V any](under, over M) M {
	if len(under) == 0 && len(over) == 0 {
		return under
	}
	all := M{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// rank is higher for a mode that allows more.
func rank(m permission.Mode) int {
	return slices.Index(permission.Modes, cmp.Or(m, permission.ModeAsk))
}
