package cli

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	options := demo.Options{ChangeAt: 45 * time.Second}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch it predict and learn on a simulated shop",
		Long: `Run serve on throw-away embedded servers, with simulated shop traffic from a known graph that
changes once. It shows predictions beside what then happened, and each learned graph beside the
true one, here and in the dashboard. The other commands work on it from a second terminal.

It never uses kafka.brokers, redis.url or data_dir, and leaves nothing behind.`,
		Example: `  nextwhen demo
  nextwhen demo --duration 2m --change-at 30s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := a.log
			if a.config.Log.Level == slog.LevelInfo {
				log = a.newLog(slog.LevelWarn) // the story tells what those lines would
			}
			return demo.Run(cmd.Context(), a.config, options, a.stdout, log)
		},
	}
	durationFlag(cmd, &options.Duration, "duration", "Stop after this `duration`, and not only on Ctrl-C.")
	durationFlag(cmd, &options.ChangeAt, "change-at", "Change the shop's graph after this `duration` (default 45s).")
	config.AddFlags(cmd.Flags(), "http", "model.family", "model.seed")
	return cmd
}
