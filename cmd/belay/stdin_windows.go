package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func pipeHasData(pipe *os.File) bool {
	var n uint32
	peek := windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")
	ok, _, _ := peek.Call(pipe.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&n)), 0)
	return ok != 0 && n > 0
}
