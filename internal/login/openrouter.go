package login

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/belay/belay/internal/redact"
)

// OpenRouter has the user approve a new API key, and returns it. baseURL is the provider's in the user's own
// settings. If it ends as OpenRouter's does, as a regional address would, the log-in is at that site.
func OpenRouter(ctx context.Context, user User, baseURL string) (key string, err error) {
	site, isOpenRouter := strings.CutSuffix(strings.TrimRight(baseURL, "/"), "/api/v1")
	if !isOpenRouter {
		site = "https://openrouter.ai"
	}
	// The flow has no state, so a random path tells its answer from any other.
	back, err := Listen(ctx, "/callback/"+rand.Text(), 0)
	if err != nil {
		return "", err
	}
	defer back.Close()
	verifier := oauth2.GenerateVerifier()
	query := url.Values{
		"callback_url":   {strings.Replace(back.URL(), "127.0.0.1", "localhost", 1)}, // the name that its guide allows plain HTTP for
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}
	answer, err := back.Await(ctx, user, site+"/auth?"+query.Encode(), "")
	if err != nil {
		return "", err
	}
	code, err := Code(answer)
	if err != nil {
		return "", err
	}
	request, _ := json.Marshal(map[string]string{"code": code, "code_verifier": verifier, "code_challenge_method": "S256"}) // strings cannot fail
	var made struct{ Key string }
	if err := send(ctx, http.MethodPost, site+"/api/v1/auth/keys", http.Header{"Content-Type": {"application/json"}}, string(request), &made); err != nil {
		return "", fmt.Errorf("get the key: %w", err)
	}
	words := strings.Fields(made.Key)
	if len(words) != 1 {
		return "", errors.New("OpenRouter's answer has no key")
	}
	redact.Key(words[0])
	return words[0], nil
}
