package project

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/plaintext"
)

var templates = []struct {
	text, want string
	needs      int
}{
	{"$1 and ${2}0", "a and $10", 2},
	{"$@|$ARGUMENTS|$+", "a $1 c|a $1 c|a $1 c", 1},
	{"${@:2}|${@:2:1}|${@:9}|${@:1:0}", "$1 c|$1||", 0},
	{`\$1 $100 $0 $ARGUMENTSX $1`, "$1 $100 $0 $ARGUMENTSX a", 1},
	{"`$2` ``a ` $2`` $1", "`$2` ``a ` $2`` a", 1},
	{"a lone ` $1\n\n$3 `", "a lone ` a\n\nc `", 3},
	{"````\n```\n$2\n````\n$1", "````\n```\n$2\n````\na", 1},
	{"1. ```sh\n   $2\n\n   $2\n   ```\n$1", "1. ```sh\n   $2\n\n   $2\n   ```\na", 1},
	{"~~~\n- ~~~\n$2\n~~~\n$1", "~~~\n- ~~~\n$2\n~~~\na", 1},
	{"$1\n~~~\n$2", "a\n~~~\n$2", 1},
	{"no place", "no place\n\na $1 c", 0},
}

func TestExpand(t *testing.T) {
	for _, c := range templates {
		template := Parse(c.text)
		if got := template.Expand(plaintext.SplitWords("a $1 c")); got != c.want || template.Needs != c.needs {
			t.Errorf("%q: got %q, needing %d; want %q, needing %d", c.text, got, template.Needs, c.want, c.needs)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, c := range templates {
		f.Add(c.text, "$1")
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	one := func(arg string) []plaintext.Word { return plaintext.SplitWords(`"` + escape.Replace(arg) + `"`) }
	f.Fuzz(func(t *testing.T, text, arg string) {
		arg = string([]rune(arg))
		const mark = "\x00"
		if strings.Contains(text, mark) {
			return
		}
		template := Parse(text)
		if got := template.Expand(nil); !strings.Contains(text, "$") && got != text {
			t.Errorf("text without a dollar sign became %q", got)
		}
		if got, want := template.Expand(one(arg)), strings.ReplaceAll(template.Expand(one(mark)), mark, arg); got != want {
			t.Errorf("an argument was read as a template: got %q, want %q", got, want)
		}
		if fenced := "~~~\n" + text; !strings.Contains(text, "~~~") && Parse(fenced).Expand(nil) != fenced {
			t.Error("code was changed")
		}
	})
}
