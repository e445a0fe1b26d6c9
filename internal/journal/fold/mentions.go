package fold

import (
	"fmt"
	"strconv"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
)

// expandMentions names each file in a prompt by the path that the tools take.
// The log keeps the editor's address, which a replay must give back.
func expandMentions(content []session.Part) []session.Part {
	var parts []session.Part
	for _, p := range content {
		file, ok := block.ParseFileURI(p.URI)
		switch {
		case !ok:
			parts = append(parts, p)
		case p.Type == session.LinkPart:
			parts = append(parts, session.Plain("<mention "+attributes(file)+"/>")...)
		case len(p.Data) == 0:
			parts = append(parts, session.Plain("<mention "+attributes(file)+">\n"+p.Text+"\n</mention>")...)
		default:
			p.URI = ""
			parts = append(parts, session.Plain("<mention "+attributes(file)+"/>")...)
			parts = append(parts, p)
		}
	}
	return parts
}

func attributes(file block.FileURI) string {
	text := "path=" + strconv.QuoteToGraphic(file.Path) // %q would escape a wide space
	if file.First > 0 {
		text += fmt.Sprintf(` lines="%d-%d"`, file.First, file.Last)
	}
	if file.Symbol != "" {
		text += fmt.Sprintf(" symbol=%q", file.Symbol)
	}
	return text
}
