package command

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/ui/view"
)

// helpCommand cannot stand in builtins, which it lists.
func helpCommand() builtinCommand {
	return builtinCommand{name: "help", description: "List the commands", run: showHelp, replaceable: true}
}

// maxInHelp bounds the list, to which servers can add any number of prompts.
const maxInHelp = 200

func showHelp(s *Session, _ *turns.Turn, _ string) (string, error) {
	all := List(s)
	var lines []string
	for _, c := range all[:min(len(all), maxInHelp)] {
		usage := strings.ReplaceAll(view.Line("/"+c.Name+" "+c.Hint), "`", "'")
		lines = append(lines, strings.TrimSpace("- `"+usage+"` "+view.Inline(view.Line(c.Description))))
	}
	if more := len(all) - maxInHelp; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(lines, "\n"), nil
}
