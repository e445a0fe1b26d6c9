package checkpoint

import (
	"io/fs"
	"os"
	"strconv"
	"time"
)

// A Kind is what is at a path. The values are stored.
type Kind string

// The kinds that can be put back.
const (
	Absent Kind = ""
	File   Kind = "file"
	Link   Kind = "link"
	Folder Kind = "folder"
)

// The kinds that are left alone.
const (
	ignored Kind = "ignored"
	nested  Kind = "repository"
	special Kind = "special" // a socket, a pipe or a device
)

func (k Kind) covered() bool { return k == Absent || k == File || k == Link || k == Folder }

// A stat is what the file system says of a path. The times are in Unix nanoseconds.
type stat struct {
	Kind     Kind        `json:"kind,omitempty"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
	// Changed is the inode's time, which no command can set back.
	Changed int64  `json:"changed,omitempty"`
	Inode   uint64 `json:"inode,omitempty"`
}

func statOf(info fs.FileInfo) stat {
	s := stat{Kind: special, Mode: info.Mode() & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky), Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = inodeOf(info)
	switch {
	case info.Mode().IsRegular():
		s.Kind = File
	case info.IsDir():
		s.Kind = Folder
	case info.Mode()&fs.ModeSymlink != 0:
		s.Kind, s.Mode = Link, 0
	}
	return s
}

func lstat(path string) (stat, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stat{}, err
	}
	return statOf(info), nil
}

// isFresh reports whether a change right after now could leave the stat as it is.
func (s stat) isFresh(now time.Time) bool {
	tick := 2 * clockSlack
	if s.Changed%int64(time.Second) == 0 { // the file system keeps no fractions
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.Changed)).Abs() < tick
}

// An entry is what a scan has found at a path. It is stored.
type entry struct {
	stat
	// Object names the content of a file or link. It is empty if that is too large or unreadable.
	Object string `json:"object,omitempty"`
	// Fresh is set if the next scan must not trust the stat.
	Fresh bool `json:"fresh,omitempty"`
}

// A relPath leads from the project's top, with slashes. It is stored in Go's quotes,
// since a name need not be UTF-8.
type relPath string

func (p relPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *relPath) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(string(text))
	*p = relPath(plain)
	return err
}

func (p relPath) join(name string) relPath {
	if p == "." {
		return relPath(name)
	}
	return p + "/" + relPath(name)
}

// A change is a path whose entry differs from the last scan's. It is stored.
type change struct {
	Path   relPath `json:"path"`
	Before entry   `json:"before,omitzero"`
	After  entry   `json:"after,omitzero"`
	// Doubt, if set, says why it is not taken back.
	Doubt string `json:"doubt,omitempty"`

	// quiet is set if git has only begun or ceased to ignore a folder above it.
	quiet bool
}

// isNoChange reports whether only times differ.
func (c change) isNoChange() bool {
	a, b := c.Before, c.After
	if a.Kind != b.Kind || a.Mode != b.Mode {
		return false
	}
	return a.Kind == Folder || a.Object == b.Object && (a.Object != "" || a.Size == b.Size && a.Modified == b.Modified)
}
