package search

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay/belay/internal/redact"
)

// narrow returns those of the files in which ripgrep finds a match, and false
// if it fails in any way.
func narrow(ctx context.Context, program string, e *expression, files []string) ([]string, bool) {
	args := []string{"--no-config", "--files-with-matches", "--null", "--text", "--regexp=" + forRipgrep(e.tree), "--"}
	cmd := exec.CommandContext(ctx, program, append(args, files...)...)
	cmd.Env = redact.Environ()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && len(exit.Stderr) == 0 {
		return nil, true
	}
	if err != nil {
		slog.Debug("searching without ripgrep", "error", err)
		return nil, false
	}
	found := strings.Split(string(out), "\x00")
	return slices.DeleteFunc(files, func(file string) bool { return !slices.Contains(found, file) }), true
}

// forRipgrep returns a pattern that matches at least what re does. The two
// dialects differ on \w, \b, $ and more, so it spells out every character and
// drops assertions.
func forRipgrep(re *syntax.Regexp) string {
	var parts []string
	for _, sub := range re.Sub {
		parts = append(parts, forRipgrep(sub))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); other != r && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			parts = append(parts, class(ranges))
		}
		return strings.Join(parts, "")
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return class([]rune{0, unicode.MaxRune})
	case syntax.OpConcat, syntax.OpCapture:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return "(?:" + strings.Join(parts, "|") + ")"
	case syntax.OpStar:
		return "(?:" + parts[0] + ")*"
	case syntax.OpPlus:
		return "(?:" + parts[0] + ")+"
	case syntax.OpQuest:
		return "(?:" + parts[0] + ")?"
	case syntax.OpRepeat:
		return fmt.Sprintf("(?:%s){%d,%s}", parts[0], re.Min, strings.TrimPrefix(fmt.Sprint(re.Max), "-1"))
	default:
		return "(?:)"
	}
}

func class(ranges []rune) string {
	if len(ranges) == 2 && ranges[0] == ranges[1] && ranges[0] != utf8.RuneError {
		return fmt.Sprintf(`\x{%x}`, ranges[0])
	}
	var members, stray string
	for pair := range slices.Chunk(ranges, 2) {
		members += fmt.Sprintf(`\x{%x}-\x{%x}`, pair[0], pair[1])
		if pair[0] <= utf8.RuneError && utf8.RuneError <= pair[1] {
			stray = `|(?-u:[\x80-\xff])` // Go reads a byte that is not UTF-8 as U+FFFD
		}
	}
	return "(?:[" + members + "]" + stray + ")"
}
