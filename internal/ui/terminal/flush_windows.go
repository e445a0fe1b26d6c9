package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

func flushInput(tty *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(tty.Fd()))
}
