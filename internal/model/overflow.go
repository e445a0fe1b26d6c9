package model

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// This file recognises a request that is too large, and learns from it how large one may be.

// number matches "128000" and "128,000".
const number = `(\d{1,3}(?:,\d{3})+|\d+)`

var (
	overflowWords = pattern(`context[_ ](length|size|window|limit)|contextwindowexceeded|(prompt|input) (is )?too long|` +
		`exceeds? the maximum number of tokens|maximum (allowed )?(prompt|input|model|sequence) length|too many (input )?tokens\W*$|` +
		`reduce the length of the messages|exceeded model token limit|prompt exceeds max length|range of input length should be|` +
		`(prompt|input) token(s| count)( of \d+)? exceeds? the (\w+ )?limit|tokens \+ .max_new_tokens. must be`)
	// vagueOverflowWords are for servers that belay does not know. Other errors have such words too.
	vagueOverflowWords = pattern(`\b(prompt|input|conversation|messages)( length| size| tokens?| token count)?( \(?[\d,]+( tokens)?\)?)?` +
		` (is |are |was )?(too (long|large)|exceed|longer than)|too many (input|prompt) tokens`)
	rateWords = pattern(`per[ _-]?(min|hour|day)|rate.?limit|throttl|quota`)
	// limitWords match Groq's error, which names the context window although only the output limit is at
	// fault.
	limitWords = pattern(`maximum value for .max_(completion_)?tokens`)
	windowSize = pattern(`(?:"n_ctx":\s*|maximum (?:allowed )?(?:context|prompt|input|model|sequence) length (?:is|of) |tokens allowed \(|tokens > |` +
		`context (?:size|length) (?:\(|is |of (?:only )?)|model token limit: |input length should be \[\d+, ?|` +
		`token(?:s| count of \d+) exceeds? the (?:\w+ )?limit of |\+ .max_new_tokens. must be <= )` + number)
	// OpenAI says "string too long" of any field, and a summary helps only with a message's text.
	byteWords = pattern(`request_too_large|(body|payload)( size)? (exceeds|(is )?too large)|request entity too large|` +
		`(messages|input)\[\d+\]\.(content|output)\S*: string too long`)

	// overQuotaWords match OpenAI's and Groq's refusal of a request that alone has more tokens than a minute allows.
	overQuotaWords = pattern(`request too large.{0,200} on (?:input )?tokens per min\w*(?:[^:]{0,20}: limit:? ` + number + `)?`)
	// minuteQuota matches the input that Anthropic and Google allow in a minute. They do not say whether
	// waiting helps.
	minuteQuota = pattern(number + ` input tokens per minute|input_token_count, limit: ` + number)
)

// isOverflow reports whether an error's body says that the request has too many tokens for the model.
func isOverflow(body []byte) bool {
	switch {
	case limitWords().Match(body):
		return false
	case overflowWords().Match(body):
		return true
	}
	return vagueOverflowWords().Match(body) && !rateWords().Match(body) && !imageWords().Match(body) && !byteWords().Match(body)
}

func (f *Failure) overflowed(body []byte) {
	f.Kind, f.rules, f.Window = Overflow, nil, numberIn(body, windowSize())
}

func (f *Failure) overflowedInBytes() {
	f.Kind, f.inBytes, f.images = Overflow, true, olderImages
}

func (f *Failure) exceededQuota(body []byte) {
	f.Quota = numberIn(body, overQuotaWords())
	f.Kind, f.Wait, f.Window = Overflow, 0, f.Quota
	f.rules = []string{noLimit} // the reply's limit counts against the quota
}

// numberIn returns the number that an expression captures, or zero.
func numberIn(body []byte, expression *regexp.Regexp) int64 {
	match := expression.FindStringSubmatch(string(body))
	if match == nil {
		return 0
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(cmp.Or(match[1:]...), ",", ""), 10, 32)
	if err != nil {
		return 0
	}
	return n
}

// AsOverflow returns a rate limit as an overflow, if a request of this size is larger than the whole quota.
// It is for when waiting has not helped.
func (f *Failure) AsOverflow(size int64) (*Failure, bool) {
	overflow := *f
	overflow.Kind, overflow.Wait, overflow.Window = Overflow, 0, f.Quota
	return &overflow, 0 < f.Quota && f.Quota < size
}

// Overflowed corrects the window after a request of this estimated size was too
// large. If the provider names a larger window, the estimate was what was wrong.
func (m *Model) Overflowed(f *Failure, estimate int64) {
	if f.inBytes {
		return // too many bytes say nothing about the window
	}
	// Without a floor, one small request that a proxy refused would have the
	// session compact at every step from then on.
	window := max(estimate*3/4, cmp.Or(f.Window/2, 8192))
	if f.Window > 0 && f.Window <= estimate {
		window = f.Window
	}
	m.window.Store(max(min(window, m.Window()), 256))
}
