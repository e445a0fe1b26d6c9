package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A rig is the tool with a user who gives one answer. It has no proxy and no DNS.
type rig struct {
	*fetcher
	t      *testing.T
	policy permission.Policy
	answer error
	asked  []string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, policy: permission.Policy{Mode: permission.ModeAsk}}
	r.fetcher = &fetcher{consent: r, loopback: r, network: network{
		proxy: http.ProxyURL(nil), timeLimit: time.Minute,
		lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "intranet.example" {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			}
			return nil, errors.New("no such host")
		},
	}}
	return r
}

func (r *rig) Listens(int) bool { return false }

func (r *rig) DialOwn(context.Context, int) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (r *rig) Policy() permission.Policy { return r.policy }

func (r *rig) Redirect(_ context.Context, _ session.Display, need tool.Need) error {
	r.asked = append(r.asked, need.Target)
	return r.answer
}

// get returns the text of the result, or of the error.
func (r *rig) get(address string, page int) string {
	arguments, _ := json.Marshal(input{address, page})
	action, err := r.build().Prepare(r.t.Context(), arguments)
	var result tool.Result
	if err == nil {
		result, err = action.Run(r.t.Context(), nil)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return session.TextOf(result.Content)
}

// A site is a loopback server that counts its requests.
type site struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func content(kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, body)
	}
}

// redirects sends a request on to its parameter "to".
func redirects(w http.ResponseWriter, r *http.Request) {
	if to := r.FormValue("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	fmt.Fprint(w, "arrived at ", r.Host)
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in %.600q", want, got)
		}
	}
}

func TestPageIsWhatAReaderSees(t *testing.T) {
	s := serve(t, content("text/html", `<body hidden><script>noise</script><nav>noise</nav><div role=navigation>noise</div>
		<h1>Guide</h1><p hidden>noise<p style="DISPLAY : none">noise<p aria-hidden=true>noise</p><template>noise</template>
		<img src="data:image/png;base64,noise"><a href=" DATA:text/plain,noise">inline</a> <a href="next.html">next</a>
		<aside>Careful!</aside><pre><code class="language-go">a &lt; b</code></pre>
		<table><tr><th>key<th>value<tr><td>a<td>1</table>`))
	got := newRig(t).get(s.URL+"/docs/start.html", 0)
	contains(t, got, "# Guide", "inline", "[next]("+s.URL+"/docs/next.html)", "Careful!", "```go\na < b\n```", "| a | 1 |")
	if strings.Contains(got, "noise") {
		t.Error(got)
	}
}

func TestContent(t *testing.T) {
	for _, c := range []struct{ name, kind, body, want string }{
		{"header's charset", "text/html; charset=koi8-r", "<p>\xc4\xc1", "да"},
		{"page's charset", "text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		{"late UTF-8", "text/html", strings.Repeat(" ", 2000) + "<p>café", "café"},
		{"undeclared Latin-1", "text/html", "<p>caf\xe9", "café"},
		{"UTF-16", "text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"JSON", "application/json", `{"a_b": "<b>*</b>"}`, `{"a_b": "<b>*</b>"}`},
		{"HTML's source", "text/plain", "<html><b>x</b>", "<html><b>x</b>"},
		{"no type", "", "<html><h1>x</h1>", "# x"},
		{"text as bytes", "application/octet-stream", "a\x1b[31mb", "ab"},
		{"image", "image/png", "x", "it is image/png, not text"},
		{"zip as bytes", "application/octet-stream", "PK\x03\x04\x00", "it is application/zip, not text"},
		{"empty", "text/html", "<script>app()</script>", "may need JavaScript"},
		{"huge span", "text/html", "<table><tr><td colspan=2000000000 rowspan=2000000000>cell</table>", "cell"},
		{"deep", "text/html", strings.Repeat("<div>", 5000) + "x", "could not read"},
	} {
		t.Run(c.name, func(t *testing.T) { contains(t, newRig(t).get(serve(t, content(c.kind, c.body)).URL, 0), c.want) })
	}
}

func TestFailureHasItsStatusAndText(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "slow down", http.StatusTooManyRequests) })
	contains(t, newRig(t).get(s.URL, 0), "error: ", "429 Too Many Requests", "slow down")
}

func TestPagesComeFromOneRequest(t *testing.T) {
	s, r := serve(t, content("text/plain", strings.Repeat("line\n", pageLines)+"the end")), newRig(t)
	contains(t, r.get(s.URL, 0), "[Page 1 of 2. For the next, fetch the same url with page: 2.]")
	if got := r.get(s.URL, 2); got != "the end\n[Page 2 of 2.]" || s.requests.Load() != 1 {
		t.Errorf("%q after %d requests", got, s.requests.Load())
	}
	contains(t, r.get(s.URL, 3), "the last is 2")
	contains(t, r.get(s.URL, -1), "the first is 1")
	contains(t, newRig(t).get(s.URL, 2), "the end")
	r.policy.Deny = permission.Parse([]string{"fetch:127.0.0.1"})
	contains(t, r.get(s.URL, 2), "deny this")
}

func TestPagesLoseNothing(t *testing.T) {
	for _, text := range []string{"x" + strings.Repeat("日", pageBytes), strings.Repeat("\n", 3*pageLines), strings.Repeat("some words in a line\n", 9000)} {
		pages := paginate(text)
		if len(pages) < 3 || strings.Join(pages, "") != text {
			t.Errorf("%d pages of %.20q do not add up", len(pages), text)
		}
	}
}

func TestSizeIsLimitedAfterUnpacking(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		for out, piece := gzip.NewWriter(w), []byte(strings.Repeat("x", 1<<16)); ; {
			if _, err := out.Write(piece); err != nil || out.Flush() != nil {
				return
			}
		}
	})
	contains(t, newRig(t).get(s.URL, 0), "Only the first 5 MiB")
}

func TestRedirects(t *testing.T) {
	first, other, r := serve(t, redirects), serve(t, redirects), newRig(t)
	otherHost := other.Listener.Addr().String()
	contains(t, r.get(first.URL+"?to=/here", 0), "[Redirected to "+first.URL+"/here]", "arrived")
	contains(t, r.get(first.URL+"?to=file:///notes.txt", 0), "must start with http")

	r.answer = errors.New("no")
	contains(t, r.get(first.URL+"?to="+other.URL, 0), "error: ", "redirects to "+other.URL+": no")
	r.policy = permission.Policy{Mode: permission.ModeFull, Deny: permission.Parse([]string{"fetch:" + otherHost})}
	contains(t, r.get(first.URL+"?to="+other.URL, 0), "deny this")
	if other.requests.Load() != 0 {
		t.Error("a redirect was followed without consent")
	}
	r.policy = permission.Policy{Mode: permission.ModeAsk, Allow: permission.Parse([]string{"fetch:" + otherHost})}
	contains(t, r.get(first.URL+"?to="+other.URL, 0), "arrived at "+otherHost)
	if len(r.asked) != 1 || r.asked[0] != otherHost {
		t.Errorf("asked about %q", r.asked)
	}

	loop := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	contains(t, r.get(loop.URL, 0), "more than 10 times")
}

// The proxy plays every site, so nothing but it is dialled.
func TestPublicSiteCannotRedirectToAPrivateOne(t *testing.T) {
	proxy, local, r := serve(t, redirects), serve(t, redirects), newRig(t)
	through, _ := url.Parse(proxy.URL)
	r.network.proxy = http.ProxyURL(through)
	r.policy.Mode = permission.ModeFull
	contains(t, r.get("http://docs.example/?to=http://cdn.example/", 0), "arrived at cdn.example")
	for _, to := range []string{local.URL, "http://localhost/", "http://intranet.example/"} {
		contains(t, r.get("http://docs.example/?to="+to, 0), errPrivate.Error())
	}
	contains(t, r.get("http://intranet.example/?to="+local.URL, 0), "arrived")
}

func TestDialledAddressIsChecked(t *testing.T) {
	local := serve(t, redirects)
	address, _ := url.Parse(local.URL)
	d := download{network: newRig(t).network, timeLeft: time.Minute, publicOnly: true}
	if _, err := d.get(t.Context(), stop{URL: address}); !errors.Is(err, errPrivate) || local.requests.Load() != 0 {
		t.Errorf("%v, after %d requests", err, local.requests.Load())
	}
}
