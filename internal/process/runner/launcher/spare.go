package launcher

import (
	"io"
	"os"
	"runtime"
	"sync"
)

// A spare is a program's file that is held open, so that it can be copied once an upgrade has removed it.
// macOS needs that, for lack of /proc/self/exe. Windows lets no one remove a program that runs.
type spare struct {
	mu   sync.Mutex
	file *os.File
	copy string
}

var own spare

// Hold makes [Self] work after an upgrade has removed this program's file. A process that runs for long
// calls it at its start.
func Hold() {
	if runtime.GOOS == "darwin" {
		self, _ := os.Executable() // then there is nothing to open
		own.hold(self)
	}
}

func (s *spare) hold(program string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, _ = os.Open(program) // it has gone already
	}
}

// path returns a copy of the program, or "". The copy stays for the processes that run it, until the
// system clears its temporary folder.
func (s *spare) path() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := os.Stat(s.copy); err == nil || s.file == nil {
		return s.copy
	}
	dir, err := os.MkdirTemp("", "belay-program-")
	if err != nil {
		return ""
	}
	if err := copyProgram(s.file, dir+"/belay"); err != nil {
		_ = os.RemoveAll(dir) // the next call tries again
		return ""
	}
	s.copy = dir + "/belay"
	return s.copy
}

func copyProgram(from *os.File, to string) error {
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	if _, err := io.Copy(out, from); err != nil {
		_ = out.Close() // the first error is the one to tell
		return err
	}
	return out.Close()
}
