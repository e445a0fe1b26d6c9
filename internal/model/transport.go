package model

import (
	"bytes"
	"io"
	"net/http"
)

// sdkKey keeps the SDKs from looking for credentials. The transport replaces it.
const sdkKey = "unused"

// An exchange is what became of one request. It travels in the request's context.
type exchange struct {
	accepted *http.Response
	status   int // of a refusal, with its body
	body     []byte
	err      error
}

type exchangeKey struct{}

// A transport stands between an SDK and the network. It decides which
// credentials leave, and keeps a successful reply from the SDK.
type transport struct {
	base   *http.Transport
	header http.Header
}

func newTransport(p provider, d dialect) *transport {
	t := &transport{base: &http.Transport{Proxy: http.ProxyFromEnvironment}, header: http.Header{}}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		t.base = standard.Clone()
	}
	if p.APIKey != "" {
		t.header.Set(d.keyHeader, d.keyPrefix+p.APIKey)
	}
	for name, value := range p.Headers {
		t.header.Set(name, value)
	}
	return t
}

// client follows no redirect, which would take the key to another address.
func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Of an SDK's headers only these are sent: it fills others from the
// environment, whichever server it is pointed at.
var sdkHeaders = []string{"Accept", "Content-Type", "User-Agent", "Anthropic-Version", "Anthropic-Beta"}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	x, ok := req.Context().Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, http.ErrNotSupported // an SDK's own errand gets no key
	}
	out := req.Clone(req.Context())
	out.Header = t.header.Clone()
	for _, name := range sdkHeaders {
		if req.Header[name] != nil && out.Header[name] == nil {
			out.Header[name] = req.Header[name]
		}
	}
	resp, err := t.base.RoundTrip(out)
	if err != nil {
		x.err = err
		return nil, err
	}
	forSDK := *resp
	if resp.StatusCode == http.StatusOK {
		x.accepted = resp
	} else {
		x.status, x.body = resp.StatusCode, drain(resp.Body)
		_ = resp.Body.Close()
	}
	forSDK.Body = io.NopCloser(bytes.NewReader(x.body))
	return &forSDK, nil
}

// drain returns as much of a short body as arrives.
func drain(body io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(body, 64<<10))
	return data
}
