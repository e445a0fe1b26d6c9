package permission

// ToolPattern returns the glob of a rule about tools.
func (r Rule) ToolPattern() (pattern string, ok bool) { return r.pattern, r.kind == toolRule }

// NamesTool reports whether this is a rule about the tool of this name.
func (r Rule) NamesTool(name string) bool { return r.kind == toolRule && glob(r.pattern, name) }
