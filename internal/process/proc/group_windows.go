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

// terminate kills at once: Windows cannot ask a process without a window to stop.
func terminate(leader int) {
	if alive(leader) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader)).Run()
	}
}

func kill(leader int) {
	if p, err := os.FindProcess(leader); err == nil {
		_ = p.Kill()
	}
}

func alive(leader int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(leader))
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	event, _ := windows.WaitForSingleObject(handle, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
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
