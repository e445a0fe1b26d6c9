package redact

import (
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// tokenName is in the mask of a secret that has no variable.
const tokenName = "token"

// tokenPrefixes start those of [knownToken] that are masked in any text. The others are a part of ordinary work: JSON Web
// Tokens from the server under test, keys for test modes, and the keys that a web page or a signed address carries.
var tokenPrefixes = strings.Fields(`ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- sk-ant- sk-proj- sk-or- sk-svcacct- sk_live_
	rk_live_ xoxb- xoxp- xapp- ya29. GOCSPX- npm_ hf_ gsk_ shpat_ sbp_ pypi- dop_v1_ dckr_pat_ hvs. AGE-SECRET-KEY-`)

var (
	tokenWord   = plaintext.LazyRegexp(`^[\w.-]*`)
	sampleToken = plaintext.LazyRegexp(`(?i)x{6}|0{8}|example|your[_-]|placeholder`)
	generated   = plaintext.LazyRegexp(`[A-Za-z0-9]{3}(\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2})`)
	// gitHeader matches the login that CI systems put in git's settings, which may come from any included file.
	gitHeader = plaintext.LazyRegexp(`^(?i)eader[ ="']+authorization: *(?:basic|bearer|token) +([\w.~+/=-]{16,})`)
)

// tokensByForm finds the tokens that belay has not learned. It is fast on a large text.
func tokensByForm(text string) (hits []hit) {
	add := func(start, end int) {
		hits = append(hits, hit{span{start, end}, maskFor(tokenName, text[start:end])})
	}
	for _, prefix := range tokenPrefixes {
		eachStart(text, prefix, func(start int, rest string) {
			word := tokenWord().FindString(rest)
			if at := knownToken().FindStringIndex(word); at != nil && at[0] == 0 {
				token := strings.TrimRight(word[:at[1]], ".")
				if body := token[min(len(prefix), len(token)):]; generated().MatchString(body) && !sampleToken().MatchString(body) {
					add(start, start+len(token))
				}
			}
		})
	}
	for _, name := range []string{"extraheader", "extraHeader"} {
		const skip = len("extraH")
		eachStart(text, name, func(start int, rest string) {
			if at := gitHeader().FindStringSubmatchIndex(rest[skip:]); at != nil {
				add(start+skip+at[2], start+skip+at[3])
			}
		})
	}
	return hits
}

// eachStart calls f for each word that starts with prefix, with at most maxLogin bytes of the text from there.
func eachStart(text, prefix string, f func(start int, rest string)) {
	for from := 0; ; {
		i := strings.Index(text[from:], prefix)
		if i < 0 {
			return
		}
		start := from + i
		from = start + len(prefix)
		if start == 0 || !isWordByte(text[start-1]) || start > 1 && text[start-2] == '\\' {
			rest := text[start:min(len(text), start+maxLogin)]
			f(start, rest)
			from = start + len(tokenWord().FindString(rest)) // or a word of many prefixes would be read once for each
		}
	}
}

// unfinishedToken finds the start of a token at the end of text.
func unfinishedToken(text string) (at span, found bool) {
	from := max(len(text)-maxLogin, 0)
	for _, prefix := range tokenPrefixes {
		eachStart(text[from:], prefix, func(start int, rest string) {
			if tokenWord().FindString(rest) == rest && generated().MatchString(rest[len(prefix):]) {
				at, found = span{from + start, len(text)}, true
			}
		})
	}
	return at, found
}
