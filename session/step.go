package session

// StepStart marks a request to the model. Whatever has arrived for the model since the last one
// enters the history here.
type StepStart struct{}

// Text is a piece of the model's answer.
type Text struct {
	Text string `json:"text"`
}

// Reasoning is a piece of the model's thinking. A Seal ends the thought.
type Reasoning struct {
	Text string `json:"text,omitempty"`
	Seal *Seal  `json:"seal,omitempty"`
}

// A Seal is what a provider wants back with a thought. It means nothing to
// any other provider.
type Seal struct {
	Provider string `json:"provider"`
	// Signature is bytes because Google's are not valid UTF-8.
	Signature []byte `json:"signature,omitempty"`
	Encrypted string `json:"encrypted,omitempty"`
	ID        string `json:"id,omitempty"`
}

// StepEnd marks the end of the model's reply.
type StepEnd struct {
	Usage Usage  `json:"usage"`
	Model string `json:"model,omitempty"`
	// Cost is in US dollars, and zero if the model has no known price.
	Cost float64 `json:"cost,omitempty"`
	// HasCalls is set if the reply calls tools. Their events follow.
	HasCalls bool `json:"hasCalls,omitempty"`
}

// Usage counts tokens. Input leaves out those read from or written to a cache.
type Usage struct {
	Input      int64 `json:"input,omitempty"`
	Output     int64 `json:"output,omitempty"`
	CacheRead  int64 `json:"cacheRead,omitempty"`
	CacheWrite int64 `json:"cacheWrite,omitempty"`
}

// Prompt returns all the tokens that the model read.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of two counts.
func (u Usage) Plus(other Usage) Usage {
	return Usage{Input: u.Input + other.Input, Output: u.Output + other.Output, CacheRead: u.CacheRead + other.CacheRead, CacheWrite: u.CacheWrite + other.CacheWrite}
}

// SideRequest counts a request to a model that is no part of the conversation.
type SideRequest struct {
	Purpose string  `json:"purpose"`
	Cost    float64 `json:"cost,omitempty"`
	Usage   Usage   `json:"usage"`
}

// Retracted takes the current reply out of the history, because its stream broke off.
type Retracted struct{}

// Mark records the structure of a reply, which its provider wants back. It ends the current text or
// thought.
type Mark struct {
	// Phase is the provider's name for the text that ends here, such as "commentary".
	Phase string `json:"phase,omitempty"`
	// Calls is how many of the reply's calls stand here. The others follow the reply.
	Calls int `json:"calls,omitempty"`
}

// Repair changes what a model is sent from now on, since its provider refused
// the history as it was. The log keeps everything.
type Repair struct {
	// Model is "provider/model".
	Model string `json:"model"`
	// Rule names the change.
	Rule string `json:"rule"`
	// Images are the ones to leave out, counted from 0 through the history.
	Images []int `json:"images,omitempty"`
}
