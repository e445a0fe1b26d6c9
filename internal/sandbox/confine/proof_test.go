package confine

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestTheLastReleasesSelfTestIsUnderstood(t *testing.T) {
	const sent = `{"Plan":{"writable":["/w"]},"Allowed":"/w/a","Forbidden":["/f"],"Secret":"/s","Port":9}`
	var got trial
	if err := json.Unmarshal([]byte(sent), &got); err != nil {
		t.Fatal(err)
	}
	want := trial{Profile: Profile{Writable: []string{"/w"}}, Allowed: "/w/a", Forbidden: []string{"/f"}, Secret: "/s", Port: 9}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
