package session

// Remark is something that belay tells the model, and not the user.
type Remark struct {
	Text string `json:"text"`
}

// Fact tells the model the current value of something, such as the date or the mode. It replaces the
// last one of its topic.
type Fact struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
}

// Meter says how full the model's context is, in tokens, and what the session
// has cost so far, in US dollars.
type Meter struct {
	Used   int64   `json:"used"`
	Window int64   `json:"window"`
	Spent  float64 `json:"spent,omitempty"`
}

// CompactionStarted begins the summing up of older messages.
type CompactionStarted struct {
	ID string `json:"id"`
}

// CompactionEnded puts Summary in the place of the history's first Replaced
// messages, unless it has an Error. The log keeps them all.
type CompactionEnded struct {
	ID       string `json:"id"`
	Summary  string `json:"summary,omitempty"`
	Replaced int    `json:"replaced,omitempty"`
	Error    string `json:"error,omitempty"`
}

// Cleared puts placeholders in the place of large results and arguments. The log keeps them all.
type Cleared struct {
	// Results and Arguments count the history's first messages, in which each are cleared. The messages that
	// an earlier Results has counted do not change again.
	Results   int `json:"results"`
	Arguments int `json:"arguments"`
	// Keep are the calls that stay as they are.
	Keep []string `json:"keep,omitempty"`
	// DropsThoughts is set for a model whose provider refuses a thought once a message before it has changed.
	DropsThoughts bool `json:"dropsThoughts,omitempty"`
}

// Instructions gives the model a subfolder's AGENTS.md, or a rule for some files.
type Instructions struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// Files says which files they hold for. Empty means those in the folder of Path.
	Files string `json:"files,omitempty"`
}

// ToolsLoaded adds tools that the model has searched for to those that it is offered.
type ToolsLoaded struct {
	Names []string `json:"names"`
}
