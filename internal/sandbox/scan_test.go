//go:build unix

package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/permission"
)

func TestScannerFollowsChanges(t *testing.T) {
	root := t.TempDir()
	var s scanner
	add := func(names string) {
		for name := range strings.FieldsSeq(names) {
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	finds := func(search permission.Search, want string) {
		t.Helper()
		found, err := s.find(t.Context(), []string{root}, search, false)
		slices.Sort(found)
		if got := strings.ReplaceAll(strings.Join(found, " "), root+"/", ""); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	add(".env .env.example a/b/key.pem venv/.env/python node_modules/p/.env .git/.env")
	finds(permission.Search{}, ".env")
	add("a/b/.env.local")
	finds(permission.Search{}, ".env a/b/.env.local")
	finds(permission.Search{Globs: []string{root + "/v*"}}, ".env a/b/.env.local venv")
	finds(permission.Search{Names: []string{"*.pem"}}, ".env a/b/.env.local a/b/key.pem node_modules/p/.env")
	if err := os.Rename(root+"/a", root+"/c"); err != nil {
		t.Fatal(err)
	}
	finds(permission.Search{Names: []string{"*.pem"}}, ".env c/b/.env.local c/b/key.pem node_modules/p/.env")
}

func TestScannerStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(scanner).find(ctx, []string{t.TempDir()}, permission.Search{}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
