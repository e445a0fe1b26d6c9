package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/redact/envfiles"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/tool"
)

// A settingsFile is one of the user's, as a command may see it.
type settingsFile struct {
	// usual is its place in the home folder, if it has a usual one.
	usual string
	path  string
	// cleaned is a copy without its secrets. It is empty if the file has none.
	cleaned string
}

type settingsListing struct {
	files []settingsFile
	links []paths.Link
}

// showSettings shows the settings of git and of the package managers, without their secrets.
// Without its settings, a package manager would ask the public registry for the user's private packages.
func (b *builder) showSettings() error {
	var wanted []settingsFile
	for _, usual := range envfiles.UserSettings {
		wanted = append(wanted, settingsFile{usual: usual, path: inHome(usual)})
	}
	for _, settings := range b.git {
		for _, file := range settings.files {
			wanted = append(wanted, settingsFile{path: file})
		}
	}
	found, err := b.session.facts.settingsFiles.get(fmt.Sprint(wanted), func() (settingsListing, []string, error) { return b.session.cleanSettings(wanted) })
	b.result.Links = append(b.result.Links, found.links...)
	for _, f := range found.files {
		if b.isOpenAsItIs(f.path) || b.deniesReading(f.path) {
			continue
		}
		if f.cleaned != "" && !b.support.Namespaces {
			if variable := variableFor(f.usual); variable != "" {
				b.result.Shown = append(b.result.Shown, f.cleaned)
				b.result.variables = append(b.result.variables, variable+"="+f.cleaned)
			}
			continue
		}
		b.result.Hidden = slices.DeleteFunc(b.result.Hidden, func(hidden string) bool { return hidden == f.path })
		if f.cleaned == "" {
			b.result.Shown = append(b.result.Shown, f.path)
		} else {
			b.result.Mounts = append(b.result.Mounts, confine.Mount{From: f.cleaned, At: f.path})
		}
	}
	return err
}

// isOpenAsItIs reports whether a file is the project's own, or the user has opened it by name.
func (b *builder) isOpenAsItIs(path string) bool {
	_, inProject := paths.Containing(b.tops, path)
	inRepository := slices.ContainsFunc(b.repositories, func(r repository) bool { return r.common != "" && paths.Within(r.common, path) })
	return inRepository || inProject && !slices.Contains(b.result.Hidden, path) || b.consents(tool.Read, path) || b.Policy.AllowsByName(tool.Read, path)
}

// cleanSettings makes the copies without secrets. It also returns the paths that it has read.
func (s *Session) cleanSettings(wanted []settingsFile) (found settingsListing, read []string, err error) {
	var l listing
	for _, f := range wanted {
		read = append(read, f.path)
		path, exists := l.follow(f.path)
		if !exists || slices.ContainsFunc(found.files, func(known settingsFile) bool { return known.path == path }) {
			continue
		}
		text, err := paths.ReadRegular(path, 1<<20)
		if err != nil {
			continue // it stays hidden
		}
		f.path = path
		if cleaned := redact.WithoutSecrets(string(text)); cleaned != string(text) {
			if f.cleaned, err = s.keepForCommands(filepath.Base(path), cleaned); err != nil {
				return found, nil, err
			}
		}
		found.files = append(found.files, f)
	}
	found.links = l.links
	return found, read, nil
}
