package conversation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Dollars for a million tokens.
const inputPrice, writePrice, readPrice, outputPrice = 2, 2.5, 0.1, 10

// A billingProvider speaks Anthropic's API, and bills by the rules of its prompt cache, at four bytes a token.
type billingProvider struct {
	mu sync.Mutex
	// expiry says until when the cache holds each prefix, by its hash.
	expiry  map[[sha256.Size]byte]time.Time
	dollars float64
	// output is the size of the next step's reply, and thinks whether that has a signed thought.
	output int
	thinks bool
	// failures is how many of the next requests get a 529.
	failures int
	requests []billedRequest
}

type requestKind int

const (
	stepRequest requestKind = iota
	summaryRequest
	keepAliveRequest
)

type billedRequest struct {
	kind               requestKind
	body               string
	input, read, write int
}

func (p *billingProvider) requestsOf(kind requestKind) []billedRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r billedRequest) bool { return r.kind != kind })
}

func (p *billingProvider) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
}

type wireBlock map[string]json.RawMessage

type wireRequest struct {
	MaxTokens     int `json:"max_tokens"`
	Tools, System []wireBlock
	Thinking      json.RawMessage
	Effort        json.RawMessage `json:"output_config"`
	Messages      []struct{ Content []wireBlock }
}

// A prefix is a request up to one of its blocks.
type prefix struct {
	hash     [sha256.Size]byte
	tokens   int
	isMarked bool
}

func (r wireRequest) prefixes() (all []prefix) {
	blocks := slices.Concat(r.Tools, r.System, []wireBlock{{"settings": slices.Concat(r.Thinking, r.Effort)}})
	for _, m := range r.Messages {
		blocks = append(blocks, m.Content...)
	}
	var last prefix
	for _, block := range blocks {
		_, last.isMarked = block["cache_control"]
		delete(block, "cache_control")
		text := fmt.Appendf(last.hash[:len(last.hash):len(last.hash)], "%s", block)
		last.hash, last.tokens = sha256.Sum256(text), last.tokens+(len(text)-sha256.Size)/4
		all = append(all, last)
	}
	return all
}

// bill looks back 20 blocks from each mark for what the cache holds, and stores each marked prefix.
func (p *billingProvider) bill(prefixes []prefix) (r billedRequest, marks int) {
	renewed, stored := []prefix{}, 0
	for i, end := range prefixes {
		if !end.isMarked {
			continue
		}
		marks, stored, renewed = marks+1, end.tokens, append(renewed, end)
		for _, earlier := range prefixes[max(i-20, 0) : i+1] {
			if time.Now().Before(p.expiry[earlier.hash]) {
				r.read = max(r.read, earlier.tokens)
			}
		}
	}
	for _, end := range renewed {
		p.expiry[end.hash] = time.Now().Add(5 * time.Minute)
	}
	r.write, r.input = stored-r.read, prefixes[len(prefixes)-1].tokens-stored
	return r, marks
}

func (p *billingProvider) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var raw json.RawMessage
	var request wireRequest
	if json.NewDecoder(req.Body).Decode(&raw) != nil || json.Unmarshal(raw, &request) != nil {
		http.Error(w, "not a request", http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failures > 0 {
		p.failures--
		http.Error(w, "overloaded", 529)
		return
	}
	billed, marks := p.bill(request.prefixes())
	if marks > 4 {
		http.Error(w, "too many cache marks", http.StatusBadRequest)
		return
	}
	billed.body = string(raw)
	text, output := "ok", p.output
	switch {
	case request.MaxTokens <= 16:
		billed.kind, output = keepAliveRequest, 16
	case strings.Contains(billed.body, "Write a summary of the conversation"):
		billed.kind, text, output = summaryRequest, strings.Repeat("sum ", 3000), 3000
	}
	if n := len(p.requests); n > 0 {
		p.requests[n-1].body = "" // only the newest is kept
	}
	p.requests = append(p.requests, billed)
	p.dollars += (float64(billed.input)*inputPrice + float64(billed.write)*writePrice + float64(billed.read)*readPrice + float64(output)*outputPrice) / 1e6

	event := func(kind, members string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, members) }
	usage := fmt.Sprintf(`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}`, billed.input, billed.read, billed.write, output)
	w.Header().Set("Content-Type", "text/event-stream")
	event("message_start", `,"message":{`+usage+`}`)
	index := 0
	if p.thinks {
		event("content_block_start", `,"index":0,"content_block":{"type":"thinking","thinking":""}`)
		event("content_block_delta", `,"index":0,"delta":{"type":"thinking_delta","thinking":"hm"}`)
		event("content_block_delta", `,"index":0,"delta":{"type":"signature_delta","signature":"signed"}`)
		event("content_block_stop", `,"index":0`)
		index++
	}
	event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":{"type":"text","text":""}`, index))
	event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{"type":"text_delta","text":%q}`, index, text))
	event("content_block_stop", fmt.Sprintf(`,"index":%d`, index))
	event("message_delta", `,"delta":{"stop_reason":"end_turn"},`+usage)
	event("message_stop", "")
}
