package extension

import (
	"github.com/belay/belay/session"
)

// PermitParams is a [session.PermissionRequest].
type PermitParams struct {
	Kind   session.PermissionKind `json:"kind,omitempty"`
	Call   session.ToolCall       `json:"call"`
	Diffs  []session.Diff         `json:"diffs,omitempty"`
	Why    []session.Reason       `json:"why,omitempty"`
	Grants []string               `json:"grants,omitempty"`

	// A host or a client of the last release has only these in place of Kind and Why.
	Trust   bool     `json:"trust,omitempty"`
	Host    bool     `json:"host,omitempty"`
	Plan    bool     `json:"plan,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
}

// NewPermitParams returns a request as it is sent.
func NewPermitParams(r session.PermissionRequest) PermitParams {
	p := PermitParams{
		Kind: r.Kind, Call: r.Call, Diffs: r.Diffs, Why: r.Reasons, Grants: r.Grants,
		Trust: r.Kind == session.PermitTrust, Host: r.Kind == session.PermitConnection, Plan: r.Kind == session.PermitPlan,
	}
	for _, reason := range r.Reasons {
		p.Reasons = append(p.Reasons, reason.Text)
	}
	return p
}

// Request returns the request that was sent.
func (p PermitParams) Request() session.PermissionRequest {
	r := session.PermissionRequest{Kind: p.Kind, Call: p.Call, Diffs: p.Diffs, Reasons: p.Why, Grants: p.Grants}
	if p.Kind != "" {
		return r
	}
	switch {
	case p.Trust:
		r.Kind = session.PermitTrust
	case p.Host:
		r.Kind = session.PermitConnection
	case p.Plan:
		r.Kind = session.PermitPlan
	default:
		r.Kind = session.PermitCall
	}
	for _, text := range p.Reasons {
		r.Reasons = append(r.Reasons, session.Reason{Kind: session.ReasonOther, Text: text})
	}
	return r
}

// PermitResult is the user's decision.
type PermitResult struct {
	Decision session.Decision `json:"decision"`
	// Refusal is a [session.Refusal].
	Refusal string `json:"refusal,omitempty"`
}
