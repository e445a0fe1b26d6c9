package checkpoint

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"
)

// A Kind is what is at a path.
type Kind uint8

// The kinds. Their numbers are stored in a scan's file, and their names in checkpoints.
const (
	Absent Kind = iota
	File
	Link
	Folder
	// Objects is a folder of git's objects. Its content is the list of the files in it.
	Objects
	// Refs stands for the branches, tags, HEAD and stash of the repository at a path.
	Refs

	// The rest are not read, and so cannot be put back.

	buildOutput      // what a build makes again
	specialFile      // a socket, a pipe or a device
	tooManyFiles     // a folder with too many files
	nestedRepository // a nested repository, in a checkpoint of version 1
)

var kindNames = []string{"", "file", "link", "folder", "objects", "refs", "product", "special", "crowded", "repository"}

func (k Kind) MarshalText() ([]byte, error) { return []byte(kindNames[k]), nil }

func (k *Kind) UnmarshalText(text []byte) error {
	if string(text) == "ignored" { // as version 1 calls it
		text = []byte(kindNames[buildOutput])
	}
	i := slices.Index(kindNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown kind of file %q", text)
	}
	*k = Kind(i)
	return nil
}

func (k Kind) restorable() bool { return k < buildOutput }

// HasContent reports whether a path of this kind holds bytes of its own.
func (k Kind) HasContent() bool { return k == File || k == Link }

// A Stat is what the file system says of a path. The times are in Unix nanoseconds.
type Stat struct {
	Kind     Kind        `json:"kind,omitempty"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
	// Changed is the inode's time, which no command can set back.
	Changed int64  `json:"changed,omitempty"`
	Inode   uint64 `json:"inode,omitempty"`
	Owner   uint32 `json:"owner,omitempty"`
	Group   uint32 `json:"group,omitempty"`
}

// clockSlack allows for the coarse clock of timestamps, and coarseTick for a file system
// that keeps no fractions of a second.
const clockSlack, coarseTick = 10 * time.Millisecond, 2 * time.Second

// IsRacy reports whether a write right after now could leave the stat as it is, since timestamps are
// coarse.
func (s Stat) IsRacy(now time.Time) bool {
	tick := 2 * clockSlack
	if s.Changed%int64(time.Second) == 0 { // the file system keeps no fractions
		tick = coarseTick
	}
	return now.Sub(time.Unix(0, s.Changed)).Abs() < tick
}

// An Entry is what a scan has found at a path.
type Entry struct {
	Stat
	// Object is the content's hash. It is empty if no copy could be kept.
	Object Hash `json:"object,omitempty"`
	// Blob is set if git has the content under this hash, so that it was not copied.
	// With CRLF, git has it with LF in the place of each CRLF.
	Blob Hash `json:"blob,omitempty"`
	CRLF bool `json:"crlf,omitempty"`
	// Racy is set if the next scan must not trust the stat.
	Racy bool `json:"fresh,omitempty"`
}

// SameAs reports whether two entries differ at most in their times.
func (e Entry) SameAs(other Entry) bool {
	switch {
	case e.Kind != other.Kind || e.Mode != other.Mode:
		return false
	case e.Kind.HasContent() && (e.Object == "" || other.Object == ""):
		return e.Size == other.Size && e.Modified == other.Modified
	}
	return e.Object == other.Object
}

// A Path is stored in Go's quotes, since a name need not be UTF-8.
type Path string

func (p Path) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *Path) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(string(text))
	*p = Path(plain)
	return err
}

// A Change is a path whose entry differs from the last scan's.
type Change struct {
	Path   Path  `json:"path"`
	Before Entry `json:"before,omitzero"`
	After  Entry `json:"after,omitzero"`
	// Repository is set for what lies in a git folder. It is the top of that one's work tree.
	Repository Path `json:"repository,omitempty"`
	// SkipReason, if set, tells the user why the change may not be the command's.
	SkipReason string `json:"doubt,omitempty"`

	// coverageOnly is set if the path has come or gone only because the scan has begun or ceased to look there.
	coverageOnly bool
}
