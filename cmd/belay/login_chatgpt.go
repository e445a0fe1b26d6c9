package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
)

func (r loginRun) loginToPlan(ctx context.Context, settings config.Settings) error {
	plan := login.Plan{Secrets: settings.Secrets}
	if last := plan.Profile().Email; last != "" && !r.newAccount {
		fmt.Fprintf(os.Stderr, "This logs in as %s. For another account or workspace, add --new-account.\n", view.Line(last))
	}
	err := inBrowser(ctx, r.input.next, func(ctx context.Context, user login.User) error { return plan.Login(ctx, user, r.newAccount) })
	if err != nil {
		return err
	}
	fetchPlanModels(ctx, plan)
	fmt.Printf("Logged in as %s. The tokens are in %s.\n", view.Line(cmp.Or(plan.Profile().Email, "a ChatGPT user")), plan.Where())
	fmt.Printf("The models chatgpt/… use your ChatGPT plan. Its usage and limits are at %s.\n", login.UsagePage)
	if usual, _ := model.Default(settings); strings.HasPrefix(usual, config.ChatGPT+"/") {
		fmt.Printf("Sessions start with %s.\n", view.Line(usual))
	} else {
		fmt.Printf("Sessions still start with %s. To change that, set model in config.yaml; `belay models` lists them.\n", view.Line(usual))
	}
	consents, err := r.consentsToBackground(ctx)
	if err != nil {
		return err
	}
	if !consents {
		fmt.Println("A turn that no one watches will not use the plan. To allow that, run `belay login chatgpt --background`.")
		return nil
	}
	if err := plan.AllowBackground(ctx); err != nil {
		return err
	}
	fmt.Println("belay may use the plan in the background. To take that back, run `belay login chatgpt --background=false`.")
	return nil
}

// consentsToBackground takes only an express yes, as OpenAI's terms ask.
func (r loginRun) consentsToBackground(ctx context.Context) (bool, error) {
	if r.isBackgroundGiven || !stdinIsTerminal() {
		return r.background, nil
	}
	fmt.Fprintln(os.Stderr, "\nbelay can work while no one watches: after you close the editor, or when a script runs it. That uses up your plan too.")
	for {
		fmt.Fprint(os.Stderr, "May belay use your plan in the background? [y/N] ")
		line, err := r.input.next(ctx)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		switch strings.ToLower(strings.TrimSpace(line)) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, nil
		}
	}
}

// fetchPlanModels only warns of a failure, since a model works without being listed.
func fetchPlanModels(ctx context.Context, plan login.Plan) {
	if err := plan.FetchModels(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "belay: %s; `belay models --refresh` tries again\n", view.Line(err.Error()))
	}
}
