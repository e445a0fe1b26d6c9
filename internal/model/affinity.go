package model

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/belay/belay/internal/config"
)

// An affinity is how a service wants to be told that requests belong to one session. It sends them to the
// machine that has their prefix in its cache.
type affinity struct {
	// A provider is this service if it has this name or type, or an address in this domain.
	name, domain string
	header       string
	// inBody is set if it takes prompt_cache_key.
	inBody bool
}

var affinities = []affinity{
	{name: config.OpenRouter, domain: "openrouter.ai", header: "X-Session-Id"},
	{name: config.Vercel, domain: "ai-gateway.vercel.sh", header: "X-Session-Affinity"},
	{name: "xai", domain: "x.ai", header: "X-Grok-Conv-Id"},
	{name: "mistral", domain: "mistral.ai", header: "X-Affinity", inBody: true},
	{name: "fireworks", domain: "fireworks.ai", header: "X-Session-Affinity"},
	{name: "baseten", domain: "baseten.co", header: "X-Session-Affinity"},
	{name: "cloudflare", domain: "cloudflare.com", header: "X-Session-Affinity"},
	{name: "opencode", domain: "opencode.ai", header: "X-Opencode-Session"},
	{name: "venice", domain: "venice.ai", inBody: true},
}

// affinity returns what the provider wants for one of its models. A server that belay does not know gets
// nothing, unless the API or the model is OpenAI's.
func (p *provider) affinity(id string) affinity {
	if p.isLocal() {
		return affinity{}
	}
	var found affinity
	var host string
	if address, err := url.Parse(p.BaseURL); err == nil {
		host = address.Hostname()
	}
	for _, a := range affinities {
		if a.name == p.name || a.name == p.Type || strings.HasSuffix("."+host, "."+a.domain) {
			found = a
			break
		}
	}
	switch p.Type {
	case config.Anthropic, config.Bedrock, config.Google: // their APIs have no such field
		found.inBody = false
	case config.OpenAI, config.Azure:
		found.inBody = true
	default:
		found.inBody = found.inBody || p.API == config.ResponsesAPI || parseName(id).family == gpt
	}
	return found
}

// sendsCacheKey reports whether the request's body has a prompt_cache_key.
func (m *Model) sendsCacheKey(req Request) bool {
	return req.Session != "" && m.affinity.inBody && !req.has(noCacheKey)
}

// addCacheKey names the request's session, where the provider wants that.
func (m *Model) addCacheKey(req Request, x *exchange) {
	if req.Session != "" && m.affinity.header != "" {
		x.extraHeader.Set(m.affinity.header, cacheKey(req.Session))
	}
	if m.sendsCacheKey(req) {
		x.extraBody.set("prompt_cache_key", cacheKey(req.Session))
	}
}

// cacheKey is a hash, so that no provider learns a session's ID. It has the form of a UUID, as the services'
// own clients send it.
func cacheKey(session string) string {
	sum := sha256.Sum256([]byte("belay cache key " + session))
	sum[6] = sum[6]&0x0f | 0x40 // the version
	sum[8] = sum[8]&0x3f | 0x80 // the variant
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
