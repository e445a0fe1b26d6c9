package session

import (
	"encoding/json"
	"fmt"
	"time"
)

// MarshalJSON writes the record as {"at": time, "kind": name, "event": fields}.
// It leaves out [Handle.Detail], which may hold credentials.
func (r Record) MarshalJSON() ([]byte, error) {
	if accepted, ok := r.Event.(TaskAccepted); ok {
		accepted.Handle.Detail = nil
		r.Event = accepted
	}
	return json.Marshal(struct {
		At    time.Time `json:"at"`
		Kind  string    `json:"kind"`
		Event Event     `json:"event"`
	}{r.At, r.Event.Kind(), r.Event})
}

// UnmarshalJSON reads what [Record.MarshalJSON] wrote.
func (r *Record) UnmarshalJSON(data []byte) error {
	var wire struct {
		At    time.Time
		Kind  string
		Event json.RawMessage
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	event, err := Decode(wire.Kind, wire.Event)
	if err == nil {
		*r = Record{At: wire.At, Event: event}
	}
	return err
}

// Decode returns the event of this kind whose fields are in the JSON data.
func Decode(kind string, data []byte) (Event, error) {
	decode, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("unknown kind of event %q", kind)
	}
	return decode(data)
}

func decode[E Event](data []byte) (Event, error) {
	var e E
	err := json.Unmarshal(data, &e)
	return e, err
}

var decoders = map[string]func([]byte) (Event, error){
	Prompt{}.Kind():            decode[Prompt],
	Command{}.Kind():           decode[Command],
	StepStart{}.Kind():         decode[StepStart],
	Text{}.Kind():              decode[Text],
	Reasoning{}.Kind():         decode[Reasoning],
	StepEnd{}.Kind():           decode[StepEnd],
	ToolCall{}.Kind():          decode[ToolCall],
	Permission{}.Kind():        decode[Permission],
	CallStarted{}.Kind():       decode[CallStarted],
	TaskAccepted{}.Kind():      decode[TaskAccepted],
	TaskStatus{}.Kind():        decode[TaskStatus],
	Yielded{}.Kind():           decode[Yielded],
	ToolResult{}.Kind():        decode[ToolResult],
	Notice{}.Kind():            decode[Notice],
	Setting{}.Kind():           decode[Setting],
	TurnEnd{}.Kind():           decode[TurnEnd],
	Question{}.Kind():          decode[Question],
	Answer{}.Kind():            decode[Answer],
	Proposed{}.Kind():          decode[Proposed],
	FileSeen{}.Kind():          decode[FileSeen],
	FileChecked{}.Kind():       decode[FileChecked],
	FileChanged{}.Kind():       decode[FileChanged],
	Revoked{}.Kind():           decode[Revoked],
	Plan{}.Kind():              decode[Plan],
	Undo{}.Kind():              decode[Undo],
	Redo{}.Kind():              decode[Redo],
	ToolsLoaded{}.Kind():       decode[ToolsLoaded],
	SideRequest{}.Kind():       decode[SideRequest],
	Retracted{}.Kind():         decode[Retracted],
	Remark{}.Kind():            decode[Remark],
	Meter{}.Kind():             decode[Meter],
	CompactionStarted{}.Kind(): decode[CompactionStarted],
	CompactionEnded{}.Kind():   decode[CompactionEnded],
	Cleared{}.Kind():           decode[Cleared],
	Instructions{}.Kind():      decode[Instructions],
	Mark{}.Kind():              decode[Mark],
	Repair{}.Kind():            decode[Repair],
	Fact{}.Kind():              decode[Fact],
	TaskOutput{}.Kind():        decode[TaskOutput],
	Checkpoint{}.Kind():        decode[Checkpoint],
	Woken{}.Kind():             decode[Woken],
	Goal{}.Kind():              decode[Goal],
	GoalEnd{}.Kind():           decode[GoalEnd],
	TaskSilent{}.Kind():        decode[TaskSilent],
	Worktree{}.Kind():          decode[Worktree],
}

func (Prompt) Kind() string            { return "prompt" }
func (Command) Kind() string           { return "command" }
func (StepStart) Kind() string         { return "step_start" }
func (Text) Kind() string              { return "text" }
func (Reasoning) Kind() string         { return "reasoning" }
func (StepEnd) Kind() string           { return "step_end" }
func (ToolCall) Kind() string          { return "tool_call" }
func (Permission) Kind() string        { return "permission" }
func (CallStarted) Kind() string       { return "call_started" }
func (TaskAccepted) Kind() string      { return "task_accepted" }
func (TaskStatus) Kind() string        { return "task_status" }
func (Yielded) Kind() string           { return "yielded" }
func (ToolResult) Kind() string        { return "tool_result" }
func (Notice) Kind() string            { return "notice" }
func (Setting) Kind() string           { return "setting" }
func (TurnEnd) Kind() string           { return "turn_end" }
func (Question) Kind() string          { return "question" }
func (Answer) Kind() string            { return "answer" }
func (Proposed) Kind() string          { return "proposed" }
func (FileSeen) Kind() string          { return "file_seen" }
func (FileChecked) Kind() string       { return "file_checked" }
func (FileChanged) Kind() string       { return "file_changed" }
func (Revoked) Kind() string           { return "revoked" }
func (Plan) Kind() string              { return "plan" }
func (Undo) Kind() string              { return "undo" }
func (Redo) Kind() string              { return "redo" }
func (ToolsLoaded) Kind() string       { return "tools_loaded" }
func (SideRequest) Kind() string       { return "side_request" }
func (Retracted) Kind() string         { return "retracted" }
func (Remark) Kind() string            { return "remark" }
func (Meter) Kind() string             { return "meter" }
func (CompactionStarted) Kind() string { return "compaction_started" }
func (CompactionEnded) Kind() string   { return "compaction_ended" }
func (Cleared) Kind() string           { return "cleared" }
func (Instructions) Kind() string      { return "instructions" }
func (Mark) Kind() string              { return "mark" }
func (Repair) Kind() string            { return "repair" }
func (Fact) Kind() string              { return "fact" }
func (TaskOutput) Kind() string        { return "task_output" }
func (Checkpoint) Kind() string        { return "checkpoint" }
func (Woken) Kind() string             { return "woken" }
func (Goal) Kind() string              { return "goal" }
func (GoalEnd) Kind() string           { return "goal_end" }
func (TaskSilent) Kind() string        { return "task_silent" }
func (Worktree) Kind() string          { return "worktree" }

func (Prompt) event()            {}
func (Command) event()           {}
func (StepStart) event()         {}
func (Text) event()              {}
func (Reasoning) event()         {}
func (StepEnd) event()           {}
func (ToolCall) event()          {}
func (Permission) event()        {}
func (CallStarted) event()       {}
func (TaskAccepted) event()      {}
func (TaskStatus) event()        {}
func (Yielded) event()           {}
func (ToolResult) event()        {}
func (Notice) event()            {}
func (Setting) event()           {}
func (TurnEnd) event()           {}
func (Question) event()          {}
func (Answer) event()            {}
func (Proposed) event()          {}
func (FileSeen) event()          {}
func (FileChecked) event()       {}
func (FileChanged) event()       {}
func (Revoked) event()           {}
func (Plan) event()              {}
func (Undo) event()              {}
func (Redo) event()              {}
func (ToolsLoaded) event()       {}
func (SideRequest) event()       {}
func (Retracted) event()         {}
func (Remark) event()            {}
func (Meter) event()             {}
func (CompactionStarted) event() {}
func (CompactionEnded) event()   {}
func (Cleared) event()           {}
func (Instructions) event()      {}
func (Mark) event()              {}
func (Repair) event()            {}
func (Fact) event()              {}
func (TaskOutput) event()        {}
func (Checkpoint) event()        {}
func (Woken) event()             {}
func (Goal) event()              {}
func (GoalEnd) event()           {}
func (TaskSilent) event()        {}
func (Worktree) event()          {}
