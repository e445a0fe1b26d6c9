package manual

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// The registry's validator does not check all of this, and Zed refuses a cmd without "./".
func TestTheRegistryEntryInstalls(t *testing.T) {
	var entry struct {
		Version      string
		LicenseURL   string `json:"license_url"`
		Distribution struct {
			Binary map[string]struct{ Archive, Cmd string }
		}
	}
	data, err := os.ReadFile("../../docs/acp-registry.json")
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	if err != nil || len(entry.Distribution.Binary) != 6 || !strings.Contains(entry.LicenseURL, "/v"+entry.Version+"/") {
		t.Fatalf("%v: %+v", err, entry)
	}
	for platform, target := range entry.Distribution.Binary {
		archive, cmd := strings.NewReplacer("-aarch64", "_arm64", "-x86_64", "_amd64").Replace(platform)+".tar.gz", "./belay"
		if strings.HasPrefix(platform, "windows") {
			archive, cmd = strings.TrimSuffix(archive, ".tar.gz")+".zip", "./belay.exe"
		}
		if target.Cmd != cmd || !strings.HasSuffix(target.Archive, "/v"+entry.Version+"/belay_"+entry.Version+"_"+archive) {
			t.Errorf("%s: %+v", platform, target)
		}
	}
}
