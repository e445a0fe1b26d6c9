package namespace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/paths"
)

type overlayRequest struct {
	Store   string   `json:"store"`
	Folders []string `json:"folders"`
}

// overlays are the copies that a server has mounted.
type overlays struct {
	// slot is the numbered folder in the store that holds their changes, and lock keeps other servers out
	// of it. Two mounts must not share one.
	slot string
	lock *os.File
	// mounted has the zero value for a folder that cannot have a copy.
	mounted map[string]Overlay
}

func (o *overlays) provide(r overlayRequest) (provided []Overlay) {
	if o.lock == nil && o.takeSlot(r.Store) != nil {
		return nil
	}
	for _, folder := range r.Folders {
		overlay, tried := o.mounted[folder]
		if !tried {
			overlay = o.mount(folder)
			o.mounted[folder] = overlay
		}
		if overlay == (Overlay{}) {
			continue
		}
		if tried {
			// The kernel remembers which names were missing. This makes it forget, so that a
			// package which the user has installed since is found.
			_ = unix.Mount("", overlay.Mounted, "", unix.MS_REMOUNT, "")
		}
		provided = append(provided, overlay)
	}
	return provided
}

// takeSlot takes the first free one, so a project's next session finds what the last one has fetched and built.
func (o *overlays) takeSlot(store string) error {
	for n := 0; ; n++ {
		slot := filepath.Join(store, strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return err
		}
		lock, err := os.Open(slot)
		if err != nil {
			return err
		}
		if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			*o = overlays{slot: slot, lock: lock, mounted: map[string]Overlay{}}
			return nil
		}
		if _ = lock.Close(); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
	}
}

var optionEscapes = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`)

// mount fails where the store is itself on an overlay or a network file system.
func (o *overlays) mount(folder string) Overlay {
	dir := filepath.Join(o.slot, paths.FlatName(folder))
	overlay, work := Overlay{Of: folder, Mounted: filepath.Join(dir, "mounted"), Changes: filepath.Join(dir, "changes")}, filepath.Join(dir, "work")
	options := fmt.Sprintf("userxattr,index=off,lowerdir=%s,upperdir=%s,workdir=%s",
		optionEscapes.Replace(folder), optionEscapes.Replace(overlay.Changes), optionEscapes.Replace(work))
	err := errors.Join(os.MkdirAll(overlay.Mounted, 0o700), os.MkdirAll(overlay.Changes, 0o700), os.MkdirAll(work, 0o700))
	if err != nil || unix.Mount("overlay", overlay.Mounted, "overlay", 0, options) != nil {
		return Overlay{}
	}
	return overlay
}
