package host

import (
	"strings"
	"testing"
)

func TestLogindIsARiskOnlyIfItKills(t *testing.T) {
	for property, threat := range map[string]bool{"b true\n": true, "b false\n": false, "": false} {
		if got := logindRisk(property); strings.Contains(got, "enable-linger") != threat {
			t.Errorf("for %q: %q", property, got)
		}
	}
}
