package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/testkit"
)

func (s *scene) unescape(text string) string {
	text, err := strconv.Unquote(`"` + text + `"`)
	s.Check(err)
	return text
}

func (s *scene) put(args []string) error {
	return os.WriteFile(s.MkAbs(args[0]), []byte(s.unescape(args[1])), 0o600)
}

func (s *scene) failFiles(args []string) error {
	var err *testkit.RPCError
	if len(args) > 1 {
		err = &testkit.RPCError{Code: s.number(args[1]), Message: strings.Join(args[2:], " ")}
	}
	s.editor.Files.Fail("fs/"+args[0]+"_text_file", err)
	return nil
}

func (s *scene) holds(args []string) error {
	if got := s.ReadFile(args[0]); got != s.unescape(args[1]) {
		return fmt.Errorf("the file holds %q", got)
	}
	return nil
}
