package jsonrpc

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"jsonrpc":"2.0","id":1,"method":"m"}`, "\ufeff[1]\r\n{\"id\":{}}", `{"id":"a","result":`, `{"id":-1,"method":3}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := []Line{parseLine([]byte(text), true, MaxLine)}
		for line := range Read(t.Context(), strings.NewReader(text+"\n"+`{"jsonrpc":"2.0","method":"last"}`)) {
			lines = append(lines, line)
		}
		if last := lines[len(lines)-1]; last.Fault != nil || last.Method != "last" {
			t.Fatalf("the next line is lost: got %+v", last)
		}
		for _, line := range lines {
			answer, err := json.Marshal(Response(line.ID, true, nil))
			if _, fault := Parse(answer); err != nil || fault != nil {
				t.Errorf("the id %s cannot be answered: %v, %v", line.ID, err, fault)
			}
		}
	})
}
