package proc

import (
	"testing"
)

func TestABatchFileGetsItsArgumentsAsText(t *testing.T) {
	const program = `C:\Program Files\nodejs\npx.cmd`
	if !isBatch(program) || !isBatch("RUN.BAT. ") || isBatch("cmd.exe") {
		t.Error("a batch file is not told from a program")
	}
	got, err := batchLine(program, []string{"-y", "a b", "x&calc", "%PATH%", `say "hi"`, `C:\dir\`, ""})
	const want = `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\nodejs\npx.cmd" -y "a b" "x&calc" "%%cd:~,%PATH%%cd:~,%" "say ""hi""" "C:\dir\\" """`
	if got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := batchLine(program, []string{"a\nb"}); err == nil {
		t.Error("a line break is passed on")
	}
}
