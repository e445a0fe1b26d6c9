package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detach makes cmd start a group of its own, away from the console.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// signalGroup must be called before the leader is reaped. It kills for SIGTERM too: Windows cannot ask a
// process without a window to stop.
func signalGroup(leader int, sig syscall.Signal) {
	if sig == syscall.SIGTERM {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader)).Run()
	} else if p, err := os.FindProcess(leader); err == nil {
		_, _ = p.Kill(), p.Release()
	}
}

// awaitExit returns when a child has exited, without reaping it.
func awaitExit(pid int) {
	if handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid)); err == nil {
		_, _ = windows.WaitForSingleObject(handle, windows.INFINITE)
		_ = windows.CloseHandle(handle)
	}
}

// quoteForSystem runs a batch file through cmd.exe, with cmd.exe's quoting.
func quoteForSystem(cmd *exec.Cmd) error {
	if !isBatch(cmd.Path) {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	cmd.SysProcAttr.CmdLine, err = batchLine(cmd.Path, cmd.Args[1:])
	cmd.Path = filepath.Join(system, "cmd.exe")
	return err
}

// TakeTerminal does nothing: belay makes no terminals here.
func TakeTerminal(*exec.Cmd) {}
