package model

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// These rules each change one model's requests. They are stored in logs.
const (
	replyAfterResults = "reply-after-results"
	alternateRoles    = "alternate-roles"
	fillReasoning     = "fill-reasoning"
	noThoughts        = "no-thoughts"
	noSummary         = "no-summary"
	noEffort          = "no-effort"
	noLowEffort       = "no-low-effort"
	plainIDs          = "plain-ids"
	shortReplies      = "short-replies"
	noLimit           = "no-limit"
	useChat           = "use-chat"
	noCacheKey        = "no-cache-key"
	noEagerInput      = "no-eager-input"
)

// A remedy pairs the text of a refusal with the rule that fixes it.
type remedy struct {
	words func() *regexp.Regexp
	rule  string
}

// remedies is the one table of refusals that belay repairs. The first that matches, and would change the
// request, is tried.
var remedies = []remedy{
	// A server that imitates OpenAI's, or an older version of Azure's API.
	{pattern(`prompt.?cache.?key`), noCacheKey},
	// Bedrock for older models, and gateways, some of which turn the field into a beta flag.
	{pattern(`eager.?input|fine.grained|invalid beta flag`), noEagerInput},
	// Mistral.
	{pattern(`role .{0,2}user.{0,2} after role .{0,2}tool`), replyAfterResults},
	// Strict chat templates.
	{pattern(`roles? (must|should) alternate|should alternate with|(successive|consecutive) user`), alternateRoles},
	// Kimi and DeepSeek, with thinking on.
	{pattern(`reasoning_content.{0,80}(missing|passed back|required)|missing.{0,20}reasoning_content`), fillReasoning},
	// Servers that send thoughts, but refuse to get them back.
	{pattern(`(messages.{0,80}reasoning|reasoning_(content|details)).{0,80}(unsupported|not (supported|permitted|allowed))|(unknown|unrecognized|extra).{0,40}reasoning_(content|details)`), noThoughts},
	// OpenAI, for an organisation that is not verified.
	{pattern(`reasoning\.summary|reasoning summar`), noSummary},
	// A model that does not reason in the way that belay assumed.
	{pattern(`reasoning[._]?effort|reasoning is mandatory|output_config|thinking[._ ]?(level|budget|config|type)|budget_tokens|expected .thinking.|` +
		`not support (thinking|reasoning|the effort)|(thinking|encrypted content) is not supported`), noEffort},
	// Thinking that is bound to an older history, or that another account or model made.
	{pattern(`thinking.{0,80}(signature|bound|be modified)|signature.{0,40}(thinking|thought)|thought.?signature|redacted_thinking|encrypted.content`), fold.DropThoughts},
	{pattern(`tool.(call|use).id.{0,80}(must be|should (be|match)|invalid|too long)|invalid .{0,40}(call_id|tool_calls.{0,6}id)`), plainIDs},
	// A model whose output limit is lower than belay assumed. A gateway may have escaped the ">".
	{pattern(`max_?(output_?|completion_)?tokens.{0,40}((>|u003e) \d|too large|must be (less|at most|<=)|supported range)|` +
		`range of max_tokens|maximum tokens you requested exceeds`), shortReplies},
	// OpenAI's reasoning models, under a name that does not tell fantasy so.
	{pattern(`max_tokens.{0,3} is not supported`), noLimit},
	// Azure, for a deployment that has only Chat Completions.
	{pattern(`not supported by (the )?responses api|responses api is (not |enabled only)|requested operation is unsupported`), useChat},
	// A strict server that does not say which field it does not know.
	{unknownFieldWords, noCacheKey},
	{unknownFieldWords, noEagerInput},
}

var unknownFieldWords = pattern(`extra (inputs|fields) (are )?not permitted|extra_forbidden|extraneous key|unknown name|additional ?propert|` +
	`(unknown|unrecognized|unsupported|unexpected) (request |keyword )?(field|param|argument|propert|key)`)

// remediesFor returns the rules that might fix a refusal with this body.
func remediesFor(body []byte) (rules []string) {
	for _, r := range remedies {
		if r.words().Match(body) {
			rules = append(rules, r.rule)
		}
	}
	return rules
}

// Repair returns a change that might get a refused request accepted. A request gets each rule once, and
// has finitely many images, so repeated repairs come to an end.
func (m *Model) Repair(req Request, f *Failure) (session.Repair, bool) {
	r := session.Repair{Model: m.Ref()}
	for _, r.Rule = range f.rules {
		if r.Rule == noEffort && req.MaxTokens > 0 {
			r.Rule = noLowEffort // refusing a summary's low effort says nothing about the effort of normal steps
		}
		if m.changes(req, r.Rule) {
			return r, true
		}
	}
	r.Rule, r.Images = fold.DropImages, f.images.pick(req.Messages)
	return r, r.Images != nil
}

func (m *Model) changes(req Request, rule string) bool {
	switch rule {
	case fold.DropThoughts:
		return slices.ContainsFunc(req.Messages, func(message fold.Message) bool {
			return message.Model == m.Ref() && slices.ContainsFunc(message.Assistant, func(b fold.Block) bool { return b.Reasoning != nil })
		})
	case noCacheKey:
		return m.sendsCacheKey(req)
	case noEagerInput:
		return m.asksForEagerInput(req)
	case noLimit:
		return !m.endpoint.dialect.needsLimit && m.replyLimit(m.endpoint.dialect, req) > 0
	case useChat:
		return m.fallback != nil && !req.has(rule)
	}
	return !req.has(rule)
}

// With returns the request with a repair applied.
func (r Request) With(repair session.Repair) Request {
	r.Messages = fold.Repaired(r.Messages, repair)
	r.Repairs = append(slices.Clip(r.Repairs), repair.Rule)
	return r
}

func (r Request) has(rule string) bool { return slices.Contains(r.Repairs, rule) }

func (r Request) effortRefused() bool {
	return r.has(noEffort) || r.MaxTokens > 0 && r.has(noLowEffort)
}

// A blame says which images a refusal is about.
type blame int

const (
	noImage blame = iota
	newestImage
	largestImage
	olderImages
)

// pick returns the images to leave out, as a [session.Repair] counts them.
func (b blame) pick(messages []fold.Message) []int {
	var images, sizes []int
	fold.MapImages(messages, func(p session.Part) session.Part {
		if isImage(p) {
			images = append(images, len(sizes))
		}
		sizes = append(sizes, len(p.Data))
		return p
	})
	switch {
	case b == noImage || images == nil:
		return nil
	case b == newestImage: // the older images were accepted before
		return images[len(images)-1:]
	case b == largestImage:
		return []int{slices.MaxFunc(images, func(i, j int) int { return cmp.Compare(sizes[i], sizes[j]) })}
	}
	return images[:max(len(images)/2, 1)]
}
