package block

import (
	"path/filepath"
	"testing"
)

func TestParse(t *testing.T) {
	for address, want := range map[string]FileURI{
		"file:///a%20b/%C3%A9.go":         {Path: "/a b/é.go"},
		"file://localhost/a.go#L7":        {Path: "/a.go", First: 7, Last: 7},
		"file:///a.go#L10:20":             {Path: "/a.go", First: 10, Last: 20},
		"file:///a.go#L20-L10":            {Path: "/a.go", First: 10, Last: 20},
		"file:///a.go?symbol=T%3A%3Af#L3": {Path: "/a.go", First: 3, Last: 3, Symbol: "T::f"},
		"file:///c%23/a+b%2520.cs#top":    {Path: "/c#/a+b%20.cs"},
		"file:///100% sure.md":            {Path: "/100% sure.md"},
		"file:notes":                      {},
		"file://":                         {},
		"/a%20b":                          {},
		"zed:///agent/thread/1":           {},
	} {
		want.Path = filepath.FromSlash(want.Path)
		if got, ok := ParseFileURI(address); got != want || ok != (want.Path != "") {
			t.Errorf("%s: got %+v, %v", address, got, ok)
		}
	}
}
