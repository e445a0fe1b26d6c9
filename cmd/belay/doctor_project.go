package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/search"
)

// project adds the files of the project in this folder, as a session would, and accounts for each.
func (d *doctor) project(ctx context.Context, settings config.Settings) config.Settings {
	folders := project.Folders(d.dir)
	settings, _, faults := new(config.Layers).Apply(settings, d.dirs, folders)
	environment.DistrustWritable(settings, d.dir)
	policy := environment.ImportPolicy(settings, d.dirs, d.dir)
	files := project.Load(d.dirs.Config, folders, project.Files{}).WithImports(policy)
	subfolders := d.foldersWithAgentFiles(ctx)
	below := files.InFolders(subfolders, policy)

	d.listSettings(settings)
	for _, folder := range folders {
		if scripts := filepath.Join(folder, ".claude", "hooks"); paths.Exists(scripts) {
			report("ok", "hook", d.short(scripts)+": its scripts run where a hook names them")
		}
	}
	d.listInstructions(slices.Concat(files.Instructions, below.Instructions))
	d.listEntries("commands", entriesOf(files.Commands, func(c project.Command) project.Entry { return c.Entry }))
	d.listEntries("skills", entriesOf(files.Skills, func(s project.Skill) project.Entry { return s.Entry }))
	d.listEntries("agents", entriesOf(files.Agents, func(a project.Agent) project.Entry { return a.Entry }))
	for _, sentence := range environment.Unused(settings, files, slices.Concat(folders, subfolders), len(files.Ignored)) {
		report("warn", "unused", sentence)
	}
	for _, path := range project.OnlyForSessionsIn(subfolders) {
		report("warn", "unused", d.short(path)+" counts only for a session that is opened in its folder or below.")
	}
	for _, problem := range slices.Concat(files.Problems, below.Problems, settings.Notices) {
		report("warn", "project", problem)
	}
	for _, fault := range faults {
		d.fail("project", fault, "Mend the file.")
	}
	return settings
}

func (d *doctor) short(path string) string { return paths.Short(d.dir, path) }

// foldersWithAgentFiles returns the subfolders that have files for an agent. Outside a repository it does not look,
// since that may be the home folder or a whole disk.
func (d *doctor) foldersWithAgentFiles(ctx context.Context) (folders []string) {
	if _, inRepository := git.Find(d.dir); !inRepository {
		return nil
	}
	all, err := search.Tree{Dir: d.dir}.Files(ctx)
	if err != nil {
		report("warn", "project", "its subfolders cannot be searched: "+err.Error())
		return nil
	}
	for file := range all {
		if folder, ok := project.FolderServedBy(d.dir, file); ok && folder != d.dir {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func (d *doctor) listSettings(settings config.Settings) {
	for _, source := range settings.Sources {
		switch {
		case !source.IsRestricted:
			report("ok", "settings", d.short(source.Path))
		case d.dirs.Refuses(source.ProjectFile):
			report("warn", "project", fmt.Sprintf("%s, as you chose.\nTo be asked again, remove %s.", source.WhatIsLeftOut(), d.dirs.AnswerFile(source.ProjectFile)))
		default:
			report("warn", "project", source.WhatIsLeftOut()+" until you trust it.\nYour next prompt asks.")
		}
	}
	d.listRules("deny", settings.Permissions.Deny)
	d.listRules("ask", settings.Permissions.Ask)
	d.listRules("allow", settings.Permissions.Allow)
	hooks := settings.Hooks
	for _, event := range []struct {
		name  string
		hooks []config.Hook
	}{
		{"sessionStart", hooks.SessionStart}, {"prompt", hooks.Prompt}, {"beforeTool", hooks.BeforeTool}, {"afterTool", hooks.AfterTool},
		{"taskEnd", hooks.TaskEnd}, {"turnEnd", hooks.TurnEnd}, {"needsUser", hooks.NeedsUser},
	} {
		for _, h := range event.hooks {
			if h.Claude != nil {
				h.Match = h.Claude.Matcher
			}
			report("ok", "hook", strings.TrimSpace(event.name+" "+h.Match)+": "+h.Name())
		}
	}
}

func (d *doctor) listRules(list string, rules []permission.Rule) {
	var lines []string
	for _, r := range rules {
		if line := strings.ReplaceAll(r.Written(), " in "+d.dir+string(filepath.Separator), " in "); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		report("ok", list, strings.Join(lines, "\n"))
	}
}

func (d *doctor) listInstructions(all []project.Instructions) {
	var lines []string
	for _, file := range all {
		when := "always"
		switch {
		case file.Text == "":
			when = "left out, since it says nothing new"
		case file.Timing == project.ForFiles:
			when = "for " + strings.Join(file.Globs, ", ")
		case file.Timing == project.OnRequest:
			when = "when the model finds that its description fits"
		case file.Timing == project.OnMention:
			when = "only when you mention it"
		case file.Folder != d.dir && paths.Within(d.dir, file.Folder):
			when = "for the files in " + d.short(file.Folder)
		}
		lines = append(lines, d.short(file.Path)+": "+when)
		for _, imported := range file.Imports {
			lines = append(lines, d.short(imported)+": imported by "+d.short(file.Path))
		}
	}
	if len(lines) > 0 {
		report("ok", "context", strings.Join(lines, "\n"))
	}
}

func entriesOf[T any](items []T, entry func(T) project.Entry) (all []project.Entry) {
	for _, item := range items {
		all = append(all, entry(item))
	}
	return all
}

func (d *doctor) listEntries(kind string, all []project.Entry) {
	var lines []string
	for _, e := range all {
		if e.Path != "" { // the others are built in
			lines = append(lines, e.Name+": "+d.short(e.Path))
		}
	}
	if len(lines) > 0 {
		report("ok", kind, strings.Join(lines, "\n"))
	}
}
