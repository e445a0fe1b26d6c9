package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
)

// A Version is what a path holds at one time.
type Version struct {
	Kind Kind
	// Mode counts only with HasMode.
	Mode    fs.FileMode
	HasMode bool
	// Is reports whether a file or link has this content, and Read returns it.
	Is   func([]byte) bool
	Read func() ([]byte, error)

	// object names the content of a file that a scan has read, unless that is empty.
	object string
}

// A Step is one change of a path.
type Step struct {
	Before, After Version
	// Doubt, if set, says why it must not be taken back.
	Doubt string
}

// A History is the steps of the paths in one project, each path's oldest first.
type History struct {
	// Top is the project's, and the paths are absolute and lie below it.
	Top   string
	Steps map[string][]Step
}

// Load returns the steps of a checkpoint in a tracker's folder.
func Load(folder, name string) (History, error) {
	s := &store{folder: folder}
	r, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("its checkpoint has been removed, for space or with the session that made it")
	}
	h := History{Top: string(r.Top), Steps: map[string][]Step{}}
	for _, c := range r.Changes {
		h.Steps[filepath.Join(h.Top, string(c.Path))] = []Step{{s.version(c.Before), s.version(c.After), c.Doubt}}
	}
	return h, err
}

func (s *store) version(e entry) Version {
	v := Version{
		Kind: e.Kind, Mode: e.Mode, HasMode: e.Kind == File || e.Kind == Folder,
		Is:   func(data []byte) bool { return objectName(data, len(e.Object)) == e.Object },
		Read: func() ([]byte, error) { return s.get(e.Object) },
	}
	if e.Kind == File && e.Size > 0 {
		v.object = e.Object
	}
	return v
}

// A content is a version in hand.
type content struct {
	kind Kind
	mode fs.FileMode
	data []byte
}

func (v Version) matches(c content) bool {
	if v.Kind != c.kind || v.HasMode && v.Mode != c.mode {
		return false
	}
	return v.Kind != File && v.Kind != Link || v.Is(c.data)
}

// ErrChangedSince is why a file that someone else has changed is left as it is.
var ErrChangedSince = errors.New("it has been changed since")

// rewind returns what a path held before its steps. Each step whose outcome is the content
// in hand is taken back. One that was never written, or is taken back already, fits nothing.
func rewind(now content, steps []Step) (content, error) {
	for _, step := range slices.Backward(steps) {
		if step.Doubt != "" {
			return now, errors.New(step.Doubt)
		}
		if !step.After.matches(now) {
			continue
		}
		before := content{kind: step.Before.Kind, mode: cmp.Or(now.mode, 0o644)}
		if step.Before.HasMode {
			before.mode = step.Before.Mode
		}
		if before.kind == File || before.kind == Link {
			var err error
			if before.data, err = step.Before.Read(); err != nil {
				return now, err
			}
		}
		now = before
	}
	if !steps[0].Before.matches(now) {
		return now, ErrChangedSince
	}
	return now, nil
}
