package block

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A FileURI is what a file:// address names.
type FileURI struct {
	Path string
	// First and Last are lines, from 1. Both are 0 for the whole file.
	First, Last int
	Symbol      string
}

// lineRange matches Zed's L10:20, and the L10, L10-20 and L10-L20 of others.
var lineRange = regexp.MustCompile(`^L(\d{1,9})(?:[:-]L?(\d{1,9}))?$`)

// ParseFileURI reports false for anything but the address of a file that this
// machine can name. It does not look at the disk.
func ParseFileURI(address string) (FileURI, bool) {
	u, err := url.Parse(address)
	if raw, ok := strings.CutPrefix(address, "file:///"); err != nil && ok {
		// Some editors do not encode a path, and a % in it is then no escape.
		u, err = &url.URL{Scheme: "file", Path: "/" + raw}, nil
	}
	if err != nil || u.Scheme != "file" || u.Path == "" {
		return FileURI{}, false
	}
	path, ok := localPath(u)
	if !ok {
		return FileURI{}, false
	}
	file := FileURI{Path: path, Symbol: u.Query().Get("symbol")}
	if match := lineRange.FindStringSubmatch(u.Fragment); match != nil {
		first, _ := strconv.Atoi(match[1]) // the pattern has checked both
		last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
		file.First = max(min(first, last), 1)
		file.Last = max(first, last, 1)
	}
	return file, true
}

func localPath(u *url.URL) (string, bool) {
	local := u.Host == "" || strings.EqualFold(u.Host, "localhost")
	switch {
	case runtime.GOOS != "windows":
		return u.Path, local
	case !local:
		return filepath.FromSlash("//" + u.Host + u.Path), true
	case filepath.VolumeName(u.Path[1:]) != "": // as in /C:/src
		return filepath.FromSlash(u.Path[1:]), true
	}
	return filepath.FromSlash(u.Path), true
}
