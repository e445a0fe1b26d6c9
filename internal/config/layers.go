package config

import (
	"os"
	"path/filepath"
	"slices"
)

// Layers puts a project's settings files on top of the user's, and remembers
// the last good state of each. The zero value is ready.
type Layers struct{ good map[string]layer }

// A Source is a file that settings have come from.
type Source struct {
	ProjectFile
	// IsRestricted is set if a part of it is left out for want of trust.
	IsRestricted bool
}

type layer struct {
	ProjectFile
	trusted bool
	// hooksTrusted is for a file of Claude Code's.
	hooksTrusted bool
	// superseded is set once the user has refused a later content of the file.
	superseded bool
}

// Apply reads the files of these folders. It returns settings that are usable whatever is wrong, the files
// that await the user's trust, and the errors of broken ones.
func (l *Layers) Apply(s Settings, dirs Dirs, folders []string) (_ Settings, untrusted []ProjectFile, faults []error) {
	if l.good == nil {
		l.good = map[string]layer{}
	}
	for _, path := range ProjectPaths(folders) {
		if path == dirs.File() {
			continue
		}
		file, err := readProjectFile(path)
		isRefused := len(file.Data) > 0 && dirs.Refuses(file)
		if err == nil && (len(file.Data) == 0 || isRefused && file.format() == editorFormat) {
			delete(l.good, path)
			continue
		}
		now, last := layer{ProjectFile: file, trusted: dirs.Trusts(file)}, l.good[path]
		now.hooksTrusted = now.trusted || file.format() == claudeFormat && len(file.Data) > 0 && dirs.Trusts(file.hooks())
		var (
			top        Settings
			wantsTrust bool
		)
		if err == nil {
			top, wantsTrust, err = now.over(s)
		}
		source := Source{ProjectFile: file, IsRestricted: wantsTrust}
		wantsTrust = wantsTrust && !isRefused
		switch {
		case err != nil:
			s, err = now.brokenOver(s, last, err)
			faults = append(faults, err)
		case wantsTrust && last.trusted && !now.hooksTrusted: // keep the trusted version, since most errors only show once a file is trusted
			if !last.superseded && dirs.Trusts(last.ProjectFile) {
				top, _, _ = now.over(last.untilTrusted(s))
			}
			s = top
		default:
			s, l.good[path] = top, now
		}
		if wantsTrust {
			untrusted = append(untrusted, file)
		}
		if err == nil {
			s.Sources = append(slices.Clip(s.Sources), source)
		}
	}
	return s, untrusted, faults
}

// Refuse records that the user does not trust a file's current content. It is called after Apply.
func (l *Layers) Refuse(f ProjectFile) {
	last := l.good[f.Path]
	last.superseded = true
	l.good[f.Path] = last
}

// untilTrusted returns what applies of a trusted file that has changed, until the user decides. An edit
// must not remove its restrictions, but may withdraw what it allowed.
func (l layer) untilTrusted(under Settings) Settings {
	top, _, _ := l.over(under) // it was good
	top.Permissions.Allow = under.Permissions.Allow
	if rank(top.Mode) > rank(under.Mode) {
		top.Mode = under.Mode
	}
	return top
}

// brokenOver applies the last good state of a broken file, and what can be read of its guards.
// It returns the fault with what has become of the deny rules.
func (l layer) brokenOver(under Settings, last layer, fault error) (Settings, error) {
	top, _, _ := last.over(under) // it was good, or is empty
	g := readGuards(l.ProjectFile, l.trusted)
	if len(l.Data) == 0 {
		g.complete = !l.mayHoldRules()
	}
	return top.withGuards(l.ProjectFile, g), g.explain(fault, last.Data != nil)
}

// over applies the layer on top of under. With an error it returns under unchanged.
func (l layer) over(under Settings) (_ Settings, wantsTrust bool, err error) {
	switch {
	case len(l.Data) == 0:
		return under, false, nil
	case l.format() == claudeFormat:
		return under.withClaude(l.ProjectFile, claudeTrust{l.trusted, l.hooksTrusted})
	case l.format() == codexFormat:
		return under.withCodex(l.ProjectFile, l.trusted)
	case l.trusted:
		top, err := under.With(l.ProjectFile)
		return top, false, err
	}
	return under.Restricted(l.ProjectFile)
}

// refusal is the prefix of the digest of a content that the user refused.
const refusal = "no "

// AnswerFile is where the user's answer about a project's file is kept.
func (d Dirs) AnswerFile(f ProjectFile) string {
	return filepath.Join(d.State, "trust", digest([]byte(f.Path))[:24])
}

// Trusts reports whether the user has agreed to this content at this path.
func (d Dirs) Trusts(f ProjectFile) bool { return d.answer(f) == f.Digest() }

// Trust records that the user trusts this content at this path.
func (d Dirs) Trust(f ProjectFile) error {
	if f.format() == claudeFormat {
		if err := d.Trust(f.hooks()); err != nil {
			return err
		}
	}
	return d.keepAnswer(f, f.Digest())
}

// Refuses reports whether the user has said no to this content of another program's file.
func (d Dirs) Refuses(f ProjectFile) bool { return f.Foreign() && d.answer(f) == refusal+f.Digest() }

// Refuse records that the user has refused this content.
func (d Dirs) Refuse(f ProjectFile) error { return d.keepAnswer(f, refusal+f.Digest()) }

func (d Dirs) answer(f ProjectFile) string {
	data, _ := os.ReadFile(d.AnswerFile(f)) // then the user is asked
	return string(data)
}

func (d Dirs) keepAnswer(f ProjectFile, answer string) error {
	if err := os.MkdirAll(filepath.Dir(d.AnswerFile(f)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.AnswerFile(f), []byte(answer), 0o600)
}
