package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/bedrock"
	"github.com/aws/smithy-go/eventstream"
)

// bedrockDialect is Anthropic's in AWS's wrapping. Without a key, the SDK signs
// each request with the credentials that it finds.
func bedrockDialect(p provider) dialect {
	d := anthropicDialect
	d.keyHeader, d.signed = "", true
	d.provider = func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		region := cmp.Or(p.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		return bedrock.New(bedrock.WithBaseURL(baseURL), bedrock.WithAPIKey(p.APIKey), bedrock.WithRegion(region), bedrock.WithHTTPClient(client))
	}
	return d
}

// awsEvents reads AWS's binary event stream as server-sent events.
type awsEvents struct {
	from    io.Reader
	decoder *eventstream.Decoder
	ready   bytes.Buffer
}

func (e *awsEvents) Read(p []byte) (int, error) {
	for e.ready.Len() == 0 {
		message, err := e.decoder.Decode(e.from, nil)
		if err != nil {
			return 0, err
		}
		var chunk struct{ Bytes []byte }
		if json.Unmarshal(message.Payload, &chunk) != nil || chunk.Bytes == nil { // an exception
			report := map[string]string{"type": "error", "error": complaint(message.Payload)}
			if kind := message.Headers.Get(":exception-type"); kind != nil {
				report["code"] = kind.String()
			}
			chunk.Bytes, _ = json.Marshal(report)
		}
		fmt.Fprintf(&e.ready, "data: %s\n\n", bytes.ReplaceAll(chunk.Bytes, []byte("\n"), nil))
	}
	return e.ready.Read(p)
}

func events(resp *http.Response) io.Reader {
	if resp.Header.Get("Content-Type") == "application/vnd.amazon.eventstream" {
		return &awsEvents{from: resp.Body, decoder: eventstream.NewDecoder()}
	}
	return resp.Body
}
