package session

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzDecodeReadsWhatItWrites(f *testing.F) {
	for kind := range decoders {
		f.Add(kind, `{"id":"a","call":"b","text":"\ud800<","content":[{"type":"text","text":"c"}],"schema":{ "n":1e999}}`)
	}
	f.Fuzz(func(t *testing.T, kind, data string) {
		event, err := Decode(kind, []byte(data))
		if err != nil {
			return
		}
		stored, err := json.Marshal(event)
		if err == nil {
			event, err = Decode(event.Kind(), stored)
		}
		if again, _ := json.Marshal(event); err != nil || event.Kind() != kind || !bytes.Equal(again, stored) {
			t.Errorf("%s comes back as %s, %v", stored, again, err)
		}
	})
}
