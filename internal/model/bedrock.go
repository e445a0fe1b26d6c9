package model

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/bedrock"
	aws "github.com/aws/aws-sdk-go-v2/config"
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

// awsRegion returns the region that Bedrock's SDK will take, or nothing. With a
// key, the SDK does not read the user's profile.
func (p *provider) awsRegion(hasStoredKey bool) string {
	region := cmp.Or(p.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if region != "" || p.APIKey != "" || hasStoredKey {
		return region
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), aws.DefaultSharedConfigProfile)
	// This only reads a file. If that fails, so will the first request, which says why.
	profile, _ := aws.LoadSharedConfigProfile(context.Background(), name, func(o *aws.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{cmp.Or(os.Getenv("AWS_CONFIG_FILE"), aws.DefaultSharedConfigFilename())}
		o.CredentialsFiles = []string{}
	})
	return profile.Region
}

// geography returns the prefix of the Bedrock ids that can be called from a region.
func geography(region string) string {
	switch {
	case strings.HasPrefix(region, "us-gov-"):
		return "us-gov"
	case region == "" || strings.HasPrefix(region, "us-"):
		return "us"
	case strings.HasPrefix(region, "eu-"):
		return "eu"
	}
	return "global"
}

// inGeography moves an id of the catalogue's American listing to another geography.
func inGeography(id, prefix string) string {
	if rest, ok := strings.CutPrefix(id, "us."); ok {
		return prefix + "." + rest
	}
	return id
}
