package view

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// A Server is an MCP server's state, for a person.
type Server struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	Transport string `json:"transport"`
	// Version and Tasks are known while it is connected.
	Version string   `json:"version,omitempty"`
	Tasks   string   `json:"tasks,omitempty"`
	Tools   []string `json:"tools,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// ServerTable lists servers in columns, and then each one's tools and last error.
func ServerTable(servers []Server) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SERVER\tSTATE\tTRANSPORT\tPROTOCOL\tTASKS\tTOOLS")
	for _, s := range servers {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%d\n", Line(s.Name), s.State, s.Transport, cmp.Or(Line(s.Version), "-"), cmp.Or(s.Tasks, "-"), len(s.Tools))
	}
	_ = w.Flush() // a Builder cannot fail
	for _, s := range servers {
		const most = 50
		if names := s.Tools[:min(len(s.Tools), most)]; len(names) > 0 {
			fmt.Fprintf(&b, "\n%s has: %s", Line(s.Name), Clean(strings.Join(names, ", ")))
		}
		if len(s.Tools) > most {
			fmt.Fprintf(&b, ", and %d more", len(s.Tools)-most)
		}
		if s.Error != "" {
			fmt.Fprintf(&b, "\n%s's last error: %s", Line(s.Name), Clean(s.Error))
		}
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}
