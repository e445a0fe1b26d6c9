package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Skill is a folder of instructions that the model reads when it needs them.
type Skill struct {
	Entry
	// manual is set if only the user calls it, and command is nil if only the model does.
	manual  bool
	command *Command
}

// OfferedSkills returns the skills that the model is told of.
func (f Files) OfferedSkills() []Skill {
	return slices.DeleteFunc(slices.Clone(f.Skills), func(s Skill) bool { return s.manual })
}

// A describer finds a skill's description.
type describer func(head frontMatter, body string) string

func describedInHead(head frontMatter, _ string) string { return head.Description }

// describedAnywhere is Claude Code's rule.
func describedAnywhere(head frontMatter, body string) string {
	return cmp.Or(head.Description, firstLine(body))
}

func (l *loader) skills(dir string, describe describer) {
	for _, folder := range l.entries(dir) {
		files := l.entries(filepath.Join(dir, folder))
		i := slices.IndexFunc(files, func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
		if i < 0 {
			continue
		}
		path := filepath.Join(dir, folder, files[i])
		head, body, err := l.page(path)
		entry := Entry{Name: cmp.Or(head.Name, folder), Description: describe(head, body), Path: path, InProject: l.root != ""}
		skill := Skill{Entry: entry, manual: isYes(head.DisableModelInvocation)}
		if err == nil && skill.Description == "" {
			err = fmt.Errorf("%s:1: a skill needs a description in its front matter", path)
		}
		if err == nil && !isNo(head.UserInvocable) {
			var command Command
			command, err = newClaudeCommand(skill.Name, path, head, "Follow this skill, whose files are in ${CLAUDE_SKILL_DIR}\n\n"+body)
			command.Description, command.InProject, skill.command = skill.Description, skill.InProject, &command
		}
		l.noteIgnored(path, head, ignoredInCommands)
		gather(l, &l.Skills, l.last.Skills, path, skill, err)
	}
}
