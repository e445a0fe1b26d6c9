package secrets

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"github.com/zalando/go-keyring"
)

func TestKeyringOrPrivateFile(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused: the keyring is a mock")
	for onDisk, keyringErr := range map[string]error{inKeyring: nil, "hush": errors.New("it is locked")} {
		keyring.MockInitWithError(keyringErr)
		s := Store{Dir: t.TempDir()}
		if err := s.Set(t.Context(), "name", "hush"); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(s.path("name"))
		if got, err := s.Get("name"); got != "hush" || err != nil || string(data) != onDisk {
			t.Errorf("got %q, %v, and %q on disk", got, err, data)
		}
		if info, err := os.Stat(s.path("name")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("got %v, %v", info, err)
		}
		err := s.Set(t.Context(), "name", "")
		if left, _ := keyring.Get(service, "name"); err != nil || left != "" || s.Has("name") {
			t.Errorf("after its removal: %q, %v", left, err)
		}
	}
}

func TestASecretInALockedKeyringCanBeReplaced(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused: the keyring is a mock")
	keyring.MockInit()
	s := Store{Dir: t.TempDir()}
	if err := s.Set(t.Context(), "name", "old"); err != nil {
		t.Fatal(err)
	}
	keyring.MockInitWithError(errors.New("it is locked"))
	if s.Set(t.Context(), "name", "") == nil {
		t.Error("a secret that stays in the keyring passed for removed")
	}
	err := s.Set(t.Context(), "name", "new")
	if got, _ := s.Get("name"); got != "new" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
