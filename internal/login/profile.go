package login

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

const profileName = "chatgpt profile"

// A Profile is the part of a log-in that is no secret. It is a stored format. It is always kept in a file, so
// that a menu of models does not open the keyring.
type Profile struct {
	// HostID names this installation to OpenAI.
	HostID string       `json:"hostId"`
	Client registration `json:"client,omitzero"`
	Email  string       `json:"email,omitempty"`
	// Models are those that the plan serves, in OpenAI's order.
	Models []Model `json:"models,omitempty"`
}

// A registration is the client ID that an issuer has made for one account.
type registration struct {
	Issuer string `json:"issuer"`
	ID     string `json:"id"`
	// Subject names the account. It is empty until a log-in has succeeded.
	Subject string `json:"subject,omitempty"`
}

// A Model is an entry of OpenAI's list. Only its ID is sure to be there.
type Model struct {
	ID         string   `json:"slug"`
	Name       string   `json:"display_name,omitempty"`
	Visibility string   `json:"visibility,omitempty"`
	Window     int64    `json:"context_window,omitempty"`
	Inputs     []string `json:"input_modalities,omitempty"`
	Levels     []struct {
		Effort string `json:"effort"`
	} `json:"supported_reasoning_levels,omitempty"`
}

func decodeProfile(stored string) (profile Profile) {
	_ = json.Unmarshal([]byte(stored), &profile) // then the next log-in registers anew
	return profile
}

// Profile returns the stored profile, or an empty one.
func (p Plan) Profile() Profile { return decodeProfile(p.Secrets.InFile(profileName)) }

func (p Plan) updateProfile(ctx context.Context, change func(*Profile)) error {
	files := p.Secrets
	files.FilesOnly = true
	return files.Update(ctx, profileName, func(stored string) (string, error) {
		profile := decodeProfile(stored)
		change(&profile)
		return encode(profile), nil
	})
}

// FetchModels puts the models that the plan serves now into the profile.
func (p Plan) FetchModels(ctx context.Context) error {
	access, err := p.Fresh(ctx, "")
	if err != nil {
		return err
	}
	var list struct{ Models []Model }
	if err := send(ctx, http.MethodGet, access.API+"/models", http.Header{"Authorization": {"Bearer " + access.Token}}, "", &list); err != nil {
		return fmt.Errorf("list the plan's models: %w", err)
	}
	listed := slices.DeleteFunc(list.Models, func(m Model) bool { return m.ID == "" || m.Visibility != "list" })
	return p.updateProfile(ctx, func(profile *Profile) { profile.Models = listed })
}
