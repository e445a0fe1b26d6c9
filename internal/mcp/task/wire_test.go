package task

import (
	"encoding/json"
	"testing"
)

// Whatever else a server says of a task, belay keeps its id, and so can cancel it.
func FuzzCreated(f *testing.F) {
	f.Add("status", `"working"`)
	f.Add("pollInterval", `-1e300`)
	f.Add("pollIntervalMs", `1e999`)
	f.Add("error", `{"code":"x"}`)
	f.Add("inputRequests", `{"a":[]}`)
	f.Fuzz(func(t *testing.T, name, value string) {
		if !json.Valid([]byte(value)) {
			return
		}
		key, _ := json.Marshal(name)
		status := "{" + string(key) + ":" + value + `,"taskId":"t","status":"working","resultType":"task"}`
		for _, reply := range []string{status, `{"task":` + status + "}"} {
			if s, _, ok := Created([]byte(reply)); !ok || s.ID != "t" || s.interval() < 0 {
				t.Errorf("%s gives %+v", reply, s)
			}
		}
		if s, err := ParseStatus([]byte(status)); err != nil || s.State != "working" {
			t.Errorf("%s gives %+v, %v", status, s, err)
		}
	})
}
