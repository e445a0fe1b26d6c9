package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
)

func modelsCommand() *cobra.Command {
	var asJSON, local, refresh bool
	cmd := &cobra.Command{
		Use: "models", Short: "List the models that can be used; * marks the default", Args: cobra.NoArgs,
		Example: "  belay models --local",
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, settings, err := loadSettingsHere()
			if err != nil {
				return err
			}
			if refresh {
				if plan := (login.Plan{Secrets: settings.Secrets}); plan.Exists() {
					fetchPlanModels(cmd.Context(), plan)
				}
				count, err := model.Refresh(cmd.Context(), settings)
				if err != nil {
					return err
				}
				fmt.Fprintf(os.Stderr, "belay: fetched the catalogue, with %d models\n", count)
			}
			settings = model.Discover(cmd.Context(), settings, model.Discoverable(settings, local))
			choices := model.Choices(settings)
			usual, err := model.Default(settings)
			switch {
			case asJSON:
				return printJSON(append([]model.Choice{}, choices...))
			case len(choices) == 0 && refresh:
				return nil // a refresh needs no key
			case len(choices) == 0:
				_, why := model.Describe(settings, usual)
				return usageError{cmp.Or(err, why)}
			}
			return printModels(choices, usual)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&local, "local", false, "also look for Ollama, llama.cpp and LM Studio on their usual ports")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "first fetch the newest catalogue of models, from $CATWALK_URL if that is set")
	return cmd
}

func printModels(choices []model.Choice, usual string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "MODEL\tCONTEXT\t$/M IN\t$/M OUT\tIMAGES\tEFFORTS")
	for _, c := range choices {
		if c.Ref == usual {
			c.Ref += " *"
		}
		prices := fmt.Sprintf("%.6g\t%.6g", c.Price.Input, c.Price.Output)
		if c.OnPlan {
			prices = "plan\tplan"
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%t\t%s\n", view.Line(c.Ref), c.Window, prices, c.Images, view.Line(strings.Join(c.Efforts, " ")))
	}
	return w.Flush()
}
