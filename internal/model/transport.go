package model

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
)

// sdkKey keeps the SDKs from looking for credentials. The transport replaces it.
const sdkKey = "unused"

// An exchange records the HTTP side of one request. It travels in the request's context.
type exchange struct {
	amend func(object) // if set, changes the body on its way out
	bulk  *bulk        // if set, goes into the body after that
	// extraBody and extraHeader are added to the request. A header in the user's settings wins.
	extraBody   object
	extraHeader http.Header
	// watched, if set, takes a successful reply's body to the SDK.
	watched *watchedBody

	host     string
	accepted *http.Response
	header   http.Header
	status   int // of a refusal, with its body
	body     []byte
	err      error
}

type exchangeKey struct{}

// A transport sits between an SDK and the network. It decides which credentials are sent, and withholds
// from the SDK a reply that belay reads itself.
type transport struct {
	base   *http.Transport
	header http.Header
	signed bool
}

func newTransport(p provider, d dialect) *transport {
	t := &transport{base: &http.Transport{Proxy: http.ProxyFromEnvironment}, header: http.Header{}, signed: d.signed}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		t.base = standard.Clone()
	}
	if p.APIKey != "" && d.keyHeader != "" {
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

// sdkHeaders are the only headers of an SDK's that are sent. It fills others from the environment,
// whichever server it is pointed at.
var sdkHeaders = []string{"Accept", "Content-Type", "User-Agent", "Anthropic-Version", "Anthropic-Beta"}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	x, ok := req.Context().Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, http.ErrNotSupported // a request that the SDK makes on its own gets no key
	}
	out := req.Clone(req.Context())
	out.Header = t.header.Clone()
	for name, values := range req.Header {
		if (t.signed || slices.Contains(sdkHeaders, name)) && out.Header[name] == nil {
			out.Header[name] = values
		}
	}
	for name, values := range x.extraHeader {
		if out.Header[name] == nil {
			out.Header[name] = values
		}
	}
	x.host = req.URL.Host
	if x.amend != nil || len(x.extraBody) > 0 {
		if err := x.rewriteBody(out); err != nil {
			return nil, err
		}
	}
	if x.bulk != nil && len(x.bulk.parts) > 0 {
		if err := x.bulk.restore(out); err != nil {
			return nil, err
		}
	}
	resp, err := t.base.RoundTrip(out)
	if err != nil {
		x.err = err
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && x.watched != nil {
		forSDK := *resp
		x.accepted, x.watched.ReadCloser, forSDK.Body = resp, resp.Body, x.watched
		return &forSDK, nil
	}
	forSDK := *resp
	if resp.StatusCode == http.StatusOK {
		x.accepted = resp
	} else {
		x.status, x.header, x.body = resp.StatusCode, resp.Header, drain(resp.Body)
		_ = resp.Body.Close()
	}
	forSDK.Body = io.NopCloser(bytes.NewReader(x.body))
	return &forSDK, nil
}

func (x *exchange) rewriteBody(r *http.Request) error {
	defer r.Body.Close()
	var body object
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	if x.amend != nil {
		x.amend(body)
	}
	maps.Copy(body, x.extraBody)
	data := encode(body)
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	return nil
}

// drain returns as much of a short body as arrives.
func drain(body io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(body, 64<<10))
	return data
}
