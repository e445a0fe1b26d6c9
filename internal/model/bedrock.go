package model

import (
	"cmp"
	"net/http"
	"os"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/bedrock"
)

// bedrockDialect is Anthropic's dialect in AWS's framing. Without a key, the SDK signs each request with
// the credentials that it finds.
func bedrockDialect(p provider) dialect {
	d := anthropicDialect
	d.keyHeader, d.signed = "", true
	d.provider = func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		region := cmp.Or(p.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		return bedrock.New(bedrock.WithBaseURL(baseURL), bedrock.WithAPIKey(p.APIKey), bedrock.WithRegion(region), bedrock.WithHTTPClient(client))
	}
	return d
}
