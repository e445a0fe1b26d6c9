package environment

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/paths"
)

// Unused says what belay has found of other agents' files and cannot honour. A sentence names up to mostFiles files.
func Unused(settings config.Settings, files project.Files, folders []string, mostFiles int) []string {
	var guards, others []string
	for _, u := range project.FindUnread(folders) {
		if u.IsGuard {
			guards = append(guards, u.Path+" restricts another agent, and not belay; write its rules in permissions.deny, or as hooks.")
		} else {
			others = append(others, paths.Short(folders[0], u.Path))
		}
	}
	all := slices.Concat(guards, settings.Unused, files.DescribeIgnored(mostFiles))
	if len(others) > 0 {
		all = append(all, "belay does not read "+strings.Join(others, ", ")+".")
	}
	return all
}

// NewlyUnused returns what [Unused] says that no session has told yet, and counts it as told.
// To have told a script is not to have told a person.
func (e *Environment) NewlyUnused(toScript bool) []string {
	const mostFiles = 3
	now, folders := e.Current(), project.Folders(e.opts.Dir)
	if e.searched.Swap(now) == now {
		return nil
	}
	return slices.DeleteFunc(Unused(now.Settings, now.Files, folders, mostFiles), func(sentence string) bool {
		if !filepath.IsAbs(sentence) { // it names files by their paths in the project
			sentence += folders[0]
		}
		return !markTold(e.opts.Dirs.State, fmt.Sprint(sentence, toScript))
	})
}

// markTold reports whether a sentence is news. If it cannot be marked, it is news each time.
func markTold(state, sentence string) bool {
	sum := sha256.Sum256([]byte(sentence))
	path := filepath.Join(state, "told", hex.EncodeToString(sum[:12]))
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // then the file cannot be made either
	mark, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = mark.Close() // it is empty
	}
	return !errors.Is(err, fs.ErrExist)
}
