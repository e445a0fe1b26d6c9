package coding

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestAPatchInACommandIsReadAsAShellWould(t *testing.T) {
	patch := func(header, line string) string {
		return "*** Begin Patch\n*** Add File:" + header + "\n" + line + "\n*** End Patch"
	}
	plain, workDir := patch(" a", "+x"), t.TempDir()
	for _, dir := range []string{"my src", "link", "-", "~"} {
		if err := os.Mkdir(filepath.Join(workDir, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ command, want string }{
		{"apply_patch <<EOF\n" + plain + "\nEOF\n", plain},
		{"cat <<'E' | applypatch\n" + patch(" a", "+$x") + "\nE", patch(" a", "+$x")},
		{"apply_patch <<-EOF\n" + patch(" a", "\t+x") + "\n\tEOF", plain},
		{"apply_patch '" + patch(" a", `+it'\''s`) + "'", patch(" a", "+it's")},
		{"cd 'my src' && apply_patch <<EOF\n" + patch("a", "+x") + "\nEOF", patch(" "+filepath.FromSlash("my src/a"), "+x")},
		{"cd link && apply_patch <<EOF\n" + patch(" ../a", "+x") + "\nEOF", patch(" link"+string(filepath.Separator)+"../a", "+x")},
		{command: "apply_patch <<EOF\n" + patch(" a", `+\$HOME`) + "\nEOF"},
		{command: "apply_patch <<EOF\n" + patch(" a", `+a\\b`) + "\nEOF"},
		{command: "apply_patch <<EOF\n" + plain + "\npatch"},
		{command: "apply_patch <<EOF\n" + patch(" a", "EOF") + "\nEOF"},
		{command: "cd missing && apply_patch <<EOF\n" + plain + "\nEOF"},
		{command: "cd - && apply_patch <<EOF\n" + plain + "\nEOF"},
		{command: "cd '~' && apply_patch <<EOF\n" + plain + "\nEOF"},
		{command: "cd \"`pwd`\" && apply_patch <<EOF\n" + plain + "\nEOF"},
	} {
		arguments, err := json.Marshal(shellInput{Command: c.command})
		if err != nil {
			t.Fatal(err)
		}
		var got struct{ Input string }
		if converted, isPatch := AsPatch(workDir, string(arguments)); isPatch {
			err = json.Unmarshal([]byte(converted), &got)
		}
		if err != nil || got.Input != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.command, got.Input, err, c.want)
		}
	}
}
