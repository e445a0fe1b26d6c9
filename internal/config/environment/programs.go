package environment

import (
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
)

// DistrustProjects keeps belay from running the programs in these folders and their repositories.
// That holds in every mode, since an earlier session's sandbox may have written them.
// It passes over a folder that holds the user's home, where they install their own programs.
func DistrustProjects(dirs ...string) {
	home := paths.Resolve(paths.Home("~"))
	for _, dir := range dirs {
		folders := []string{dir}
		if top, found := git.Find(dir); found {
			own := git.Repo{Dir: top}.Folder()
			folders = append(folders, top, own, git.PathIn(paths.From(own, "commondir")))
		}
		for _, folder := range folders {
			if folder != "" && !paths.Within(paths.Resolve(folder), home) {
				loginpath.Distrust(folder)
			}
		}
	}
}

// DistrustWritable is [DistrustProjects] for a session's folder, and the others that its settings let the sandbox write.
func DistrustWritable(s config.Settings, dir string) {
	DistrustProjects(dir)
	for _, folder := range s.Sandbox.Write {
		loginpath.Distrust(paths.From(dir, folder))
	}
}
