package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
)

// version rises with each change to a checkpoint that an older belay would misread.
// A checkpoint without a version is of version 1.
const version = 2

const changesFolder = "changes"

// A Checkpoint holds the changes that one scan has attributed to one command. It is a stored format.
type Checkpoint struct {
	Version int `json:"version"`
	// Project names the store that has the contents. In version 1 they lie beside the checkpoint.
	Project string `json:"project,omitempty"`
	// Turn is the same for the checkpoints of one turn, and higher for a later one.
	Turn int64 `json:"turn,omitempty"`
	// RanGit is set if the command names git.
	RanGit bool `json:"ranGit,omitempty"`
	// Top is where the paths of version 1 start. Later ones are absolute.
	Top     Path     `json:"top,omitempty"`
	Changes []Change `json:"changes"`
}

// save returns the checkpoint's name in its session.
func (c Checkpoint) save(state, session string) (string, error) {
	c.Version = version
	name := fmt.Sprintf("%020d.json", time.Now().UnixNano())
	return name, atomicfile.WriteJSON(filepath.Join(sessionFolder(state, session), changesFolder, name), c)
}

func readCheckpoint(path string) (c Checkpoint, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, errors.New("its checkpoint has been removed, for space or with the session that made it")
	} else if err != nil {
		return c, err
	}
	if err := fault.CheckVersion(path, data, version); err != nil {
		return c, err
	}
	// An unknown field that was ignored could make a file that was changed look new.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return Checkpoint{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for i := 0; c.Top != "" && i < len(c.Changes); i++ {
		c.Changes[i].Path = Path(filepath.Join(string(c.Top), string(c.Changes[i].Path)))
	}
	return c, nil
}

// An Archive reads the checkpoints in a state folder. It is for one goroutine, and must be closed.
type Archive struct {
	ctx     context.Context
	state   string
	readers map[string]*Reader // by the folder of their copies
}

// OpenArchive takes the context that bounds all reading.
func OpenArchive(ctx context.Context, state string) *Archive {
	return &Archive{ctx: ctx, state: state, readers: map[string]*Reader{}}
}

// Load returns a checkpoint of a session, and the reader of its contents.
func (a *Archive) Load(session, name string) (Checkpoint, *Reader, error) {
	folder := sessionFolder(a.state, session)
	c, err := readCheckpoint(filepath.Join(folder, changesFolder, filepath.Base(name)))
	r := newReader(a.ctx, newStore(a.state, c.Project))
	if c.Project == "" {
		r.objects = filepath.Join(folder, "objects")
	}
	if a.readers[r.objects] == nil {
		a.readers[r.objects] = r
	}
	return c, a.readers[r.objects], err
}

// Close closes the readers.
func (a *Archive) Close() {
	for _, r := range a.readers {
		r.Close()
	}
}
