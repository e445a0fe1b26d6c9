package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"uuid"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// These are fixed by OpenAI's flow for open-source clients.
const (
	openAIIssuer = "https://auth.openai.com"
	openAIAPI    = "https://api.openai.com/v1"
	// newClient asks for a client ID, which comes with the answer.
	newClient = "dynamic_agent_client"
	usualPort = 1455
	planScope = "chatgpt.tokens.use.direct"
)

var scopes = []string{"openid", "profile", "email", "offline_access", "resource.invoke", planScope}

// StandInVariable names a server on loopback that takes OpenAI's place in a log-in, for tests.
const StandInVariable = "BELAY_CHATGPT_URL"

// A service is where a log-in was made. It is stored with the tokens, which go nowhere else.
type service struct {
	Issuer string `json:"issuer"`
	API    string `json:"api"`
}

func (s service) endpoint(name string) string { return s.Issuer + "/api/accounts/" + name }

func serviceForLogin() (service, error) {
	standIn := strings.TrimRight(os.Getenv(StandInVariable), "/")
	if standIn == "" {
		return service{openAIIssuer, openAIAPI}, nil
	}
	if address, err := url.Parse(standIn); err == nil {
		if ip, err := netip.ParseAddr(address.Hostname()); err == nil && ip.IsLoopback() {
			return service{standIn, standIn + "/v1"}, nil
		}
	}
	return service{}, fmt.Errorf("%s must be an address on loopback, such as http://127.0.0.1:8000", StandInVariable)
}

// Login stores the tokens that the user grants, without consent to background use. It asks for the account
// of the last log-in, unless newAccount is set. If it fails, an earlier log-in stays.
func (p Plan) Login(ctx context.Context, user User, newAccount bool) error {
	at, err := serviceForLogin()
	if err != nil {
		return err
	}
	var (
		client registration
		hostID string
	)
	err = p.updateProfile(ctx, func(stored *Profile) {
		stored.HostID = cmp.Or(stored.HostID, "urn:uuid:"+uuid.NewV4().String())
		if hostID = stored.HostID; !newAccount && stored.Client.Issuer == at.Issuer {
			client = stored.Client
		}
	})
	if err != nil {
		return err
	}
	approved, err := authorize(ctx, user, at, client.ID, hostID)
	if err != nil {
		return err
	}
	if client.ID == "" { // it is kept even if the rest fails, or each try would add an app to the user's account
		client = registration{Issuer: at.Issuer, ID: approved.clientID}
		if err := p.updateProfile(ctx, func(stored *Profile) { stored.Client = client }); err != nil {
			return err
		}
	}
	fresh := tokens{service: at, ClientID: client.ID, LoginID: rand.Text()}
	who, err := fresh.redeemCode(ctx, approved)
	if err != nil {
		return err
	}
	if client.Subject != "" && client.Subject != who.Subject {
		return errors.New("that is another account than last time; to change accounts, run `belay login chatgpt --new-account`")
	}
	if err := p.Secrets.Set(ctx, tokensName, encode(fresh)); err != nil {
		return err
	}
	return p.updateProfile(ctx, func(stored *Profile) {
		if client.Subject == "" {
			stored.Models = nil // they were another account's
		}
		client.Subject = who.Subject
		stored.Client, stored.Email = client, who.Email
	})
}

// An approval is the user's yes in the browser.
type approval struct {
	clientID, nonce string
	grant           url.Values
}

// authorize gets the user's approval. Without a clientID it registers belay on the way.
func authorize(ctx context.Context, user User, at service, clientID, hostID string) (approval, error) {
	back, err := Listen(ctx, "/auth/callback", usualPort, 0) // OpenAI lets the port vary, and nothing else
	if err != nil {
		return approval{}, err
	}
	defer back.Close()
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(verifier), oidc.Nonce(nonce),
		oauth2.SetAuthURLParam("resource", openAIAPI), oauth2.SetAuthURLParam("ext_agent_host_id", hostID),
	}
	if clientID == "" {
		options = append(options, oauth2.SetAuthURLParam("agent_name_hint", "belay"))
	}
	page := oauth2.Config{ClientID: cmp.Or(clientID, newClient), Endpoint: oauth2.Endpoint{AuthURL: at.endpoint("authorize")}, RedirectURL: back.URL(), Scopes: scopes}
	answer, err := back.Await(ctx, user, page.AuthCodeURL(state, options...), state)
	if err != nil {
		return approval{}, err
	}
	code, err := Code(answer)
	switch issued := cmp.Or(answer.Get("client_id"), clientID); {
	case err != nil:
		return approval{}, err
	case issued == "" || issued == newClient:
		return approval{}, errors.New("OpenAI's answer has no client ID, so belay was not registered; try again")
	case clientID != "" && issued != clientID:
		return approval{}, errors.New("OpenAI's answer is for another client ID; to change accounts, run `belay login chatgpt --new-account`")
	default:
		return approval{issued, nonce, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back.URL()}}}, nil
	}
}

// An identity is whom an ID token names.
type identity struct {
	Subject string `json:"sub"`
	Email   string `json:"email"`
}

// redeemCode fills in the tokens, and checks that they are for this log-in and allow the plan's use.
func (t *tokens) redeemCode(ctx context.Context, approved approval) (identity, error) {
	token, err := t.redeem(ctx, approved.grant)
	if errors.Is(err, ErrRefused) {
		return identity{}, fmt.Errorf("%w; the code may have expired, or the account may have no plan that other programs can use", err)
	} else if err != nil {
		return identity{}, err
	}
	idToken, _ := token.Extra("id_token").(string)
	who, err := t.verify(ctx, idToken, approved.nonce)
	if err != nil {
		return who, fmt.Errorf("check the ID token: %w", err)
	}
	if granted, _ := token.Extra("scope").(string); !slices.Contains(strings.Fields(granted), planScope) {
		return who, fmt.Errorf("the login does not let belay use the plan (it lacks the scope %s); run `belay login chatgpt --new-account`, and allow that", planScope)
	}
	if t.Refresh == "" {
		return who, errors.New("OpenAI gave no refresh token (the scope offline_access), so the login would end in an hour")
	}
	return who, nil
}

// verify checks an ID token's signature, issuer, audience, expiry and nonce.
func (t *tokens) verify(ctx context.Context, idToken, nonce string) (who identity, err error) {
	ctx = oidc.ClientContext(ctx, HTTPClient(nil))
	issuer, err := oidc.NewProvider(ctx, t.Issuer)
	if err != nil {
		return who, err
	}
	verified, err := issuer.Verifier(&oidc.Config{ClientID: t.ClientID}).Verify(ctx, idToken)
	if err != nil {
		return who, err
	}
	if verified.Nonce != nonce {
		return who, errors.New("its nonce is not that of this login")
	}
	err = verified.Claims(&who)
	return who, err
}
