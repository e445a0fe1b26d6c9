// Package login logs the user in with a browser: to a ChatGPT plan, whose tokens it then keeps fresh, and to
// OpenRouter, for a key. The log-in to an MCP server uses its [Callback] and [Redeem] too.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// PauseVariable, if it is set, has `belay login` wait for Enter after a failure. It is for an editor that
// closes its terminal when the command exits.
const PauseVariable = "BELAY_LOGIN_PAUSE"

// A User is the person who logs in.
type User struct {
	// Visit must get them to a page.
	Visit func(page string)
	// Paste, unless it is nil, returns the next line that they give. A browser on another machine cannot
	// reach the callback, so they paste the address that it has tried. After [io.EOF] the log-in waits
	// for the browser alone, and any other error ends it.
	Paste func(context.Context) (string, error)
	// Tell gets a problem that does not end the log-in. It is needed with Paste.
	Tell func(problem string)
}

// A Callback is the address on loopback to which a service sends the browser with its answer.
type Callback struct {
	listener net.Listener
	path     string
}

// Listen takes the first of the ports that is free. Port 0 is any.
func Listen(ctx context.Context, path string, ports ...int) (_ *Callback, err error) {
	for _, port := range ports {
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return &Callback{listener, path}, nil
		}
	}
	return nil, fmt.Errorf("listen for the browser: %w", err)
}

// Port returns the one that was free.
func (c *Callback) Port() int { return c.listener.Addr().(*net.TCPAddr).Port }

// URL returns the address to give to the service.
func (c *Callback) URL() string { return "http://" + c.listener.Addr().String() + c.path }

// Close frees the port.
func (c *Callback) Close() { _ = c.listener.Close() }

// Await sends the user to a page, and returns the query that comes back, from the browser or pasted.
// It takes only one with this state, unless that is empty.
func (c *Callback) Await(ctx context.Context, user User, page, state string) (url.Values, error) {
	waiting, cancel := context.WithCancelCause(ctx)
	answers := make(chan url.Values, 2) // one from the browser, and one pasted
	var fromBrowser sync.Once
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !c.expects(r.URL, state) {
			http.Error(w, "This is not the login that belay is waiting for.", http.StatusBadRequest)
			return
		}
		const text = "You can close this page and go back to the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(text))) // so that the page is whole when the server closes
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
		fromBrowser.Do(func() { answers <- r.URL.Query() })
	})}
	var running sync.WaitGroup
	defer running.Wait()
	defer server.Close()
	defer cancel(nil)

	running.Go(func() { _ = server.Serve(c.listener) })
	user.Visit(page)
	if user.Paste != nil {
		running.Go(func() {
			if answer, err := c.awaitPaste(waiting, user, state); err == nil {
				answers <- answer
			} else if !errors.Is(err, io.EOF) {
				cancel(err)
			}
		})
	}
	select {
	case answer := <-answers:
		return answer, nil
	case <-waiting.Done():
		return nil, fmt.Errorf("the login was not finished in the browser: %w", context.Cause(waiting))
	}
}

func (c *Callback) expects(address *url.URL, state string) bool {
	return address.Path == c.path && (state == "" || address.Query().Get("state") == state)
}

func (c *Callback) awaitPaste(ctx context.Context, user User, state string) (url.Values, error) {
	for {
		line, err := user.Paste(ctx)
		if err != nil {
			return nil, err
		}
		text := strings.Trim(strings.Join(strings.Fields(line), ""), "\"'`<>“”‘’")
		if text == "" {
			continue
		}
		if !strings.HasPrefix(text, "http") { // some browsers hide the scheme
			text = "http://" + text
		}
		switch address, err := url.Parse(text); {
		case err != nil || !address.Query().Has("code") && !address.Query().Has("error"):
			user.Tell("That is not the address that the login ends at. Paste all of it; it has ?code= in it.")
		case !c.expects(address, state):
			user.Tell("That address is incomplete, or from another login. Open the page above, and paste the address that it ends at.")
		default:
			return address.Query(), nil
		}
	}
}

// Code returns the authorization code in a service's answer, or why there is none.
func Code(answer url.Values) (string, error) {
	if answer.Get("code") == "" || answer.Has("error") {
		why := strings.TrimSpace(answer.Get("error") + " " + answer.Get("error_description"))
		return "", fmt.Errorf("the login was refused: %s", cmp.Or(why, "the answer has no code"))
	}
	return answer.Get("code"), nil
}
