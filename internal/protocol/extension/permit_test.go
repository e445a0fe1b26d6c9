package extension

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

func TestARequestKeepsItsKindBetweenReleases(t *testing.T) {
	reason := session.Reason{Kind: session.ReasonRunsProjectCode, Text: "it can start programs"}
	for kind, lastRelease := range map[session.PermissionKind]string{
		session.PermitTrust:      `"trust":true,`,
		session.PermitConnection: `"host":true,`,
		session.PermitPlan:       `"plan":true,`,
		session.PermitCall:       ``,
	} {
		fields := lastRelease + `"reasons":["it can start programs"]}`
		request := session.PermissionRequest{Kind: kind, Reasons: []session.Reason{reason}}
		sent, err := json.Marshal(NewPermitParams(request))
		if err != nil || !strings.HasSuffix(string(sent), fields) {
			t.Errorf("a client of the last release gets %s, %v", sent, err)
		}
		if got := decode(t, string(sent)); !reflect.DeepEqual(got, request) {
			t.Errorf("a client of this release gets %+v", got)
		}
		if got := decode(t, "{"+fields); got.Kind != kind || got.Reasons[0].Text != reason.Text {
			t.Errorf("from a host of the last release comes %+v", got)
		}
	}
}

func decode(t *testing.T, sent string) session.PermissionRequest {
	var params PermitParams
	if err := json.Unmarshal([]byte(sent), &params); err != nil {
		t.Fatal(err)
	}
	return params.Request()
}
