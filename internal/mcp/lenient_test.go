package mcp

import (
	"fmt"
	"testing"

	"github.com/belay/belay/internal/config"
)

func TestOddHandshakes(t *testing.T) {
	for _, members := range []string{
		`"capabilities":{"tools":[],"logging":[],"experimental":[]},"_meta":[]`,
		`"capabilities":{"tools":true,"resources":false}`,
		`"capabilities":{"tools":{"listChanged":"yes"},"resources":null},"serverInfo":{"version":1},"instructions":[]`,
	} {
		for method, start := range map[string]string{"initialize": `"protocolVersion":"2025-06-18"`, "server/discover": `"supportedVersions":["2026-07-28"]`} {
			p := &peer{script: map[string]string{method: `"result":{` + start + "," + members + "}"}}
			for _, entry := range []Entry{{Local: p}, serve(t, p)} {
				contains(t, fmt.Sprint(connect(t, newOptions(t), entry).names()), "[p__work]")
			}
			if method != "initialize" {
				p.wants(t, 0, "initialize {")
			}
		}
	}
}

func TestAnOddMemberDoesNotCostATool(t *testing.T) {
	p := &peer{script: map[string]string{
		"tools/list": `"result":{"tools":[{"annotations":[],"execution":[],"name":"a"},{"name":"b","annotations":{"readOnlyHint":"true"}},{"name":7},7]}`,
	}}
	contains(t, fmt.Sprint(connect(t, newOptions(t), Entry{Local: p}).names()), "[p__a p__b]")
}

func TestACommandInOneStringGetsAHint(t *testing.T) {
	for _, command := range []string{"no-such-program --fast", "./server /some/folder"} {
		entry := Entry{Server: config.Server{Command: []string{command}}}
		contains(t, connect(t, newOptions(t), entry).Status()[0].Error, "arguments in args")
	}
}
