package cli

import (
	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/service"
)

func (a *app) rebuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebuild",
		Short: "Restore histories from Kafka, and lose nothing that Redis has",
		Long: `Make each user's history again from the records that Kafka still holds, and store it unless the
one in Redis has more events. Use it after Redis has evicted or damaged some, or to fill in a newly
named attribute. Models, the training log and forgotten users stay as they are, and nothing is predicted.

Stop every processor first, and give this the same settings.`,
		Example: "  nextwhen rebuild",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			bar := a.progress("Rebuilding")
			done, err := service.Rebuild(cmd.Context(), a.config, a.log, bar.set)
			if bar.done(); err != nil {
				return err
			}
			return a.report(done, func() error {
				return display.Table(a.stdout, [][]string{
					{"Restored", display.Counted(done.Restored, "user") + " who " + display.Agreeing(done.Restored, "was", "were") + " missing, damaged or short of events"},
					{"Renewed", display.Count(done.Renewed) + " with the same number of events"},
					{"Kept", display.Count(done.Kept) + " who " + display.Agreeing(done.Kept, "has", "have") + " more in Redis than in Kafka"},
				})
			})
		},
	}
	offerServers(cmd)
	config.AddFlags(cmd.Flags(), "data_dir", "input")
	a.offerJSON(cmd)
	return cmd
}
