package session

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestARecordComesBackFromJSONWithoutAHandlesDetail(t *testing.T) {
	at := time.Unix(1, 2).UTC()
	data, err := json.Marshal(Record{At: at, Event: TaskAccepted{Call: "c", Handle: Handle{TaskID: "t", Detail: json.RawMessage(`"hush"`)}}})
	if err != nil {
		t.Fatal(err)
	}
	var got Record
	err = json.Unmarshal(data, &got)
	if want := (Record{At: at, Event: TaskAccepted{Call: "c", Handle: Handle{TaskID: "t"}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gives %+v, %v", data, got, err)
	}
}
