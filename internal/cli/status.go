package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show lag, rates, the model and the last training run",
		Long: `Show the state of the whole deployment, from Kafka and Redis, and what needs an operator.
GET /v1/status gives the same JSON.`,
		Example: `  nextwhen status
  nextwhen status --json | jq .lag`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.readStatus(cmd.Context())
			if err != nil {
				return err
			}
			return a.report(status, func() error {
				rows := append(processingRows(status.Status), learningRows(status.Learning())...)
				for _, warning := range status.Warnings {
					rows = append(rows, []string{"Warning", warning})
				}
				return display.Table(a.stdout, rows)
			})
		},
	}
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}

// readStatus needs only Redis. Without Kafka the lag is unknown, and a warning says why.
func (a *app) readStatus(ctx context.Context) (overview.Status, error) {
	st, err := a.openStore(ctx)
	if err != nil {
		return overview.Status{}, err
	}
	defer st.Close()
	client, unreachable := service.OpenKafka(ctx, a.config)
	if unreachable == nil {
		defer client.Close()
	}
	status, err := overview.ReadStatus(ctx, client, st, a.config.Kafka.Layout)
	if unreachable != nil {
		status.UnknownLag(unreachable)
	}
	return status, err
}

func processingRows(s stream.Status) [][]string {
	processors := map[string][]int{}
	for _, p := range s.Partitions {
		if p.Processor != "" {
			processors[p.Processor] = append(processors[p.Processor], p.Partition)
		}
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(processors)) {
		rows = append(rows, []string{"Processor", fmt.Sprint(name, ", on partitions ", processors[name])})
	}
	if s.Lag != nil {
		rows = append(rows, []string{"Lag", display.Counted(*s.Lag, "record")})
	}
	c := s.Counts
	rows = append(rows,
		[]string{"Rate", strconv.FormatFloat(s.Rate, 'f', -1, 64) + " predictions a second"},
		[]string{"Read", fmt.Sprintf("%s, %s rejected", display.Counted(c.Records, "record"), display.Count(c.Rejected))},
		[]string{"Predicted", fmt.Sprintf("%s, %s late, %s forwarded", display.Counted(c.Predicted, "event"), display.Count(c.Late), display.Count(c.Forwarded))},
	)
	for _, reason := range slices.Sorted(maps.Keys(c.Skipped)) {
		rows = append(rows, []string{"Skipped", display.Count(c.Skipped[reason]) + " as " + reason})
	}
	if c.WatchAlerts+c.OverdueAlerts+c.DeadlineAlerts+c.OddAlerts+c.FeedAlerts+c.StaleAlerts > 0 {
		rows = append(rows, []string{"Alerts", fmt.Sprintf("%s watch, %s overdue, %s deadline, %s odd, %s feed; %s resolved, %s withheld",
			display.Count(c.WatchAlerts), display.Count(c.OverdueAlerts), display.Count(c.DeadlineAlerts), display.Count(c.OddAlerts),
			display.Count(c.FeedAlerts), display.Count(c.ResolvedAlerts), display.Count(c.StaleAlerts))})
	}
	for _, r := range s.Receivers {
		rows = append(rows, []string{"Sent to " + r.Name, fmt.Sprintf("%s, with %s waiting and %s refused", display.Count(r.Sent), display.Count(r.Waiting), display.Count(r.Refused))})
	}
	if c.Backfilled > 0 {
		rows = append(rows, []string{"Backfilled", display.Counted(c.Backfilled, "event")})
	}
	return rows
}
