package confine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/paths"
)

// A layer changes what a command finds at one path. Layers are mounted from the top of the tree down, so
// the deepest one decides.
type layer struct {
	at   string
	kind layerKind
	// source is the path that is mounted, or a link's target.
	source   string
	writable bool
	// needsMountPoint is set for a hidden folder inside a replaced one. A write there must not seem to work.
	needsMountPoint bool
}

// Of two layers at one path, the earlier kind wins.
type layerKind int

const (
	closed layerKind = iota
	hidden
	replaced
	shown
	linked
)

// layersOf returns a profile's layers in the order of mounting. It leaves out those that show what is
// visible anyway.
func layersOf(profile Profile) (kept []layer) {
	var all []layer
	for kind, list := range map[layerKind][]string{closed: profile.Closed, hidden: profile.Hidden, shown: profile.Shown} {
		for _, path := range list {
			all = append(all, layer{at: path, kind: kind, source: path})
		}
	}
	for _, m := range profile.Mounts {
		all = append(all, layer{at: m.At, kind: replaced, source: m.From, writable: m.Writable})
	}
	for _, link := range profile.Links {
		all = append(all, layer{at: link.At, kind: linked, source: link.Target})
	}
	slices.SortFunc(all, func(a, b layer) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.kind, b.kind)) })
	for _, l := range slices.CompactFunc(all, func(a, b layer) bool { return a.at == b.at }) {
		above := kindAbove(kept, l.at)
		if l.kind == hidden && above == replaced {
			l.needsMountPoint = !paths.IsGone(l.at)
		}
		if filepath.IsAbs(l.at) && (l.kind < shown || above < shown) {
			kept = append(kept, l)
		}
	}
	return kept
}

// kindAbove returns the kind of the nearest layer above a path. Without one, the path is shown.
func kindAbove(layers []layer, path string) layerKind {
	for _, l := range slices.Backward(layers) {
		if len(path) > len(l.at) && path[len(l.at)] == '/' && strings.HasPrefix(path, l.at) {
			return l.kind
		}
	}
	return shown
}

func mountLayers(layers []layer) error {
	// Each source is opened first, since an earlier layer may hide it.
	trees := map[string]int{}
	for _, l := range layers {
		if l.kind != replaced && l.kind != shown {
			continue
		}
		if tree, err := unix.OpenTree(unix.AT_FDCWD, l.source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE); err == nil {
			defer func() { _ = unix.Close(tree) }()
			trees[l.at] = tree
		}
	}
	var covers []string
	for _, l := range layers {
		var err error
		switch tree, exists := trees[l.at]; {
		case l.kind == linked:
			_ = os.MkdirAll(filepath.Dir(l.at), 0o755) // then the link is missing too
			_ = os.Symlink(l.source, l.at)             // a replacement may have it already
		case l.kind == closed, l.kind == hidden:
			if l.needsMountPoint {
				makeMountPoint(l.at, true)
			}
			if info, missing := os.Stat(l.at); missing == nil {
				covers, err = append(covers, l.at), l.cover(info.IsDir())
			}
		case exists:
			err = l.attach(tree)
		}
		if err != nil {
			return fmt.Errorf("mount on %s: %w", l.at, err)
		}
	}
	for _, path := range covers { // last, since the layers inside need their mount points
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}); err != nil {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// cover mounts an empty folder on a folder. A file gets a device that no one may open, so that reading
// fails for root too.
func (l layer) cover(isFolder bool) error {
	switch {
	case !isFolder:
		return unix.Mount("/dev/null", l.at, "", unix.MS_BIND, "")
	case l.kind == closed:
		return unix.Mount("tmpfs", l.at, "tmpfs", 0, "mode=444") // it can be listed, so a walk of the tree goes on
	}
	return unix.Mount("tmpfs", l.at, "tmpfs", 0, "mode=755")
}

// attach mounts a copy of a tree. Where it cannot have a mount point, the path stays as it is.
func (l layer) attach(tree int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	if !makeMountPoint(l.at, stat.Mode&unix.S_IFMT == unix.S_IFDIR) {
		return nil
	}
	if l.writable {
		if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, l.at, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func makeMountPoint(path string, isFolder bool) (made bool) {
	if info, err := os.Lstat(path); err == nil {
		return info.IsDir() == isFolder
	}
	if isFolder {
		return os.MkdirAll(path, 0o755) == nil
	}
	return os.MkdirAll(filepath.Dir(path), 0o755) == nil && os.WriteFile(path, nil, 0o600) == nil
}
