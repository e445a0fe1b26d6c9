package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// acl is, in the kernel's format: user::rw-, user:1234:rw-, group::r--, mask::rw-, other::---.
const acl = "\x02\x00\x00\x00" +
	"\x01\x00\x06\x00\xff\xff\xff\xff" +
	"\x02\x00\x06\x00\xd2\x04\x00\x00" +
	"\x04\x00\x04\x00\xff\xff\xff\xff" +
	"\x10\x00\x06\x00\xff\xff\xff\xff" +
	"\x20\x00\x00\x00\xff\xff\xff\xff"

// needs skips the test if the system or the user cannot set it up.
func needs(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Skip(err)
	}
}

// oldFile returns a folder with the file "a", and that file's path.
func oldFile(t *testing.T) (*os.Root, string) {
	root := newRoot(t)
	must(t, root.WriteFile("a", []byte("old"), 0o640))
	return root, filepath.Join(root.Name(), "a")
}

// rewriteKeeps rewrites "a", checks its attributes, and reports whether it was replaced.
func rewriteKeeps(t *testing.T, root *os.Root) (replaced bool) {
	t.Helper()
	look := func() (attributes, fs.FileInfo) {
		f, err := root.Open("a")
		must(t, err)
		defer f.Close()
		a, err := attributesOf(f)
		must(t, err)
		info, err := f.Stat()
		must(t, err)
		return a, info
	}
	before, old := look()
	must(t, Rewrite(root, "a", strings.NewReader("new text")))
	hasContent(t, root, "a", "new text")
	after, current := look()
	if !after.equal(before) {
		t.Errorf("the attributes are %+v, and were %+v", after, before)
	}
	return !os.SameFile(old, current)
}

func TestAttributesAreCarriedOverToTheNewFile(t *testing.T) {
	for name, set := range map[string]func(path string) error{
		"mode":     func(path string) error { return os.Chmod(path, 0o555|fs.ModeSetuid) },
		"owner":    func(path string) error { return os.Chown(path, 1234, 5678) },
		"extended": func(path string) error { return unix.Setxattr(path, "user.note", []byte("mine"), 0) },
		"acl":      func(path string) error { return unix.Setxattr(path, "system.posix_acl_access", []byte(acl), 0) },
		"no acl, in a folder with a default one": func(path string) error {
			return unix.Setxattr(filepath.Dir(path), "system.posix_acl_default", []byte(acl), 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, path := oldFile(t)
			needs(t, set(path))
			if !rewriteKeeps(t, root) {
				t.Error("the file was written in place")
			}
			if value := make([]byte, 4); name == "extended" {
				if _, err := unix.Getxattr(path, "user.note", value); err != nil || string(value) != "mine" {
					t.Errorf("the attribute is %q (%v)", value, err)
				}
			}
		})
	}
}

// dropPrivileges takes root's powers from the test's thread, which ends with the test.
func dropPrivileges(t *testing.T) {
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had [2]unix.CapUserData
	must(t, unix.Capget(&header, &had[0]))
	none := had
	none[0].Effective, none[1].Effective = 0, 0
	must(t, unix.Capset(&header, &none[0]))
	t.Cleanup(func() { must(t, unix.Capset(&header, &had[0])) })
}

func TestWhatCannotBeReplacedIsWrittenInPlace(t *testing.T) {
	for name, set := range map[string]func(path string) error{
		"another owner":         func(path string) error { return errors.Join(os.Chmod(path, 0o666), os.Chown(path, 1234, 5678)) },
		"a read-only folder":    func(path string) error { return os.Chmod(filepath.Dir(path), 0o555) },
		"read-only with a link": func(path string) error { return errors.Join(os.Chmod(path, 0o444), os.Link(path, path+"2")) },
		"setuid with a link": func(path string) error {
			return errors.Join(os.Chmod(path, 0o755|fs.ModeSetuid), os.Link(path, path+"2"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, path := oldFile(t)
			defer os.Chmod(root.Name(), 0o700) //nolint:errcheck // the folder's removal reports it
			needs(t, set(path))
			dropPrivileges(t)
			if rewriteKeeps(t, root) {
				t.Error("the file was replaced")
			}
		})
	}
}

// mount mounts for the test's thread alone, which ends with the test.
func mount(t *testing.T, source, target, kind string, flags uintptr, options string) {
	runtime.LockOSThread()
	needs(t, unix.Unshare(unix.CLONE_NEWNS))
	needs(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	needs(t, unix.Mount(source, target, kind, flags, options))
	t.Cleanup(func() { must(t, unix.Unmount(target, unix.MNT_DETACH)) })
}

func openRoot(t *testing.T, folder string) *os.Root {
	root, err := os.OpenRoot(folder)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestAMountedFileIsWrittenInPlace(t *testing.T) {
	outside, source := oldFile(t)
	_, target := oldFile(t)
	mount(t, source, target, "", unix.MS_BIND, "")
	root := openRoot(t, filepath.Dir(target))
	rewriteKeeps(t, root)
	hasContent(t, outside, "a", "new text")
	holds(t, root, "a")
}

func TestAFullDiskLeavesTheOldContent(t *testing.T) {
	const size = 2 << 20
	for name, prepare := range map[string]func(path string) error{
		"replaced": func(string) error { return nil },
		"in place": func(path string) error { return os.Link(path, path+"2") },
		"sparse":   func(path string) error { return errors.Join(os.Link(path, path+"2"), os.Truncate(path, size)) },
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			mount(t, "tmpfs", folder, "tmpfs", 0, "size=1m")
			root := openRoot(t, folder)
			must(t, root.WriteFile("a", []byte("old"), 0o600))
			must(t, prepare(filepath.Join(folder, "a")))
			old, err := root.ReadFile("a")
			must(t, err)
			if err := Rewrite(root, "a", strings.NewReader(strings.Repeat("n", size))); !errors.Is(err, unix.ENOSPC) {
				t.Errorf("got %v", err)
			}
			hasContent(t, root, "a", string(old))
		})
	}
}
