package cli

import (
	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/service"
)

func (a *app) serviceCommands() []*cobra.Command {
	return []*cobra.Command{a.serveCommand(), a.replayCommand(), a.tailCommand(), a.statusCommand(), a.rebuildCommand()}
}

func (a *app) serveCommand() *cobra.Command {
	var adopt bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Read events, write predictions, and keep learning",
		Long: `Read events from Kafka, keep each user's history in Redis, and write a prediction for each
event. More processes with the same settings share the work.

With no kafka.brokers or redis.url, it runs its own servers on 127.0.0.1 and keeps their data in
data_dir; the other commands then use those. SIGTERM or Ctrl-C stops it cleanly.`,
		Example: `  nextwhen serve
  nextwhen serve --brokers kafka-1:9092,kafka-2:9092 --redis-url redis://redis:6379
  nextwhen serve --config nextwhen.yaml --role predict`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service.RelaxTimers()
			s, err := service.Start(cmd.Context(), a.config, a.log, service.Adopting(adopt))
			if err != nil {
				return err
			}
			s.AddThreads()
			go s.HoldHeap(cmd.Context())
			if err = s.Wait(); err == nil {
				a.log.Info("stopped")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&adopt, "adopt", false, "Take over a Redis namespace, group or internal topic that belongs to another deployment, which must be stopped. Give it once.")
	offerServers(cmd)
	config.AddFlags(cmd.Flags(), "role", "data_dir", "http", "output", "alerts", "input", "learn", "model")
	return cmd
}
