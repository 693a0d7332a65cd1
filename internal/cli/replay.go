package cli

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

func (a *app) replayCommand() *cobra.Command {
	var speed float64
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Send files of events to the input topic",
		Long: `Send the events of files to the first input topic, in time order and keyed by user. They keep
their own times. Sending a file twice adds its events twice, unless they have ids.

Without --attribute and --amount-field, the events carry the fields that the running deployment names.`,
		Example: `  nextwhen replay events.csv
  nextwhen replay --speed 60 --user-field "Case ID" --type-field Activity tickets.csv.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if speed < 0 || math.IsNaN(speed) {
				return usagef("--speed must be above 0, or 0 for flat out")
			}
			return a.replay(cmd.Context(), paths, speed)
		},
	}
	cmd.Flags().Float64Var(&speed, "speed", 0, "Send this many times faster than the events happened. 0 is flat out.")
	offerInput(cmd)
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) replay(ctx context.Context, paths []string, speed float64) error {
	client, err := service.OpenKafka(ctx, a.config)
	if err != nil {
		return err
	}
	defer client.Close()
	topic := a.config.Kafka.Layout.Events[0]
	if _, missing := client.Logs(ctx, topic); missing != nil {
		if err := client.Create(ctx, topic, a.config.Kafka.Partitions, nil); err != nil {
			return fmt.Errorf("%w: %w", missing, err)
		}
	}
	if err := a.askForValues(ctx); err != nil {
		return err
	}
	sender := stream.NewSender(client, topic)
	var began time.Time
	var first event.Time
	summary, err := a.readInTimeOrder(ctx, paths, "Sending", func(e ingest.Event, _ ingest.Position) error {
		if began.IsZero() {
			began, first = time.Now(), e.Time
		}
		if speed > 0 {
			const century = 100 * 365 * 24 * float64(time.Hour)
			if err := sender.WaitUntil(ctx, began.Add(time.Duration(min(century, 1e9*e.Time.Since(first)/speed)))); err != nil {
				return err
			}
		}
		return sender.Send(ctx, e)
	})
	if err == nil {
		err = sender.Flush(ctx)
	}
	if err != nil {
		return err
	}
	return a.report(map[string]any{"events": summary.Events, "topic": topic}, func() error {
		_, err := fmt.Fprintf(a.stdout, "Sent %s to %s.\n", display.Counted(summary.Events, "event"), topic)
		return err
	})
}

// askForValues adopts the deployment's attributes if Redis answers. Sending needs only Kafka.
func (a *app) askForValues(ctx context.Context) error {
	if a.namesValues() {
		return nil
	}
	const patience = 3 * time.Second
	asking, stop := context.WithTimeout(ctx, patience)
	defer stop()
	s, err := a.openStore(asking)
	if err == nil {
		defer s.Close()
		err = a.adoptValues(asking, s)
	}
	if err != nil && ctx.Err() == nil {
		a.notef("Note: no attribute or amount is sent, since none is named, and Redis did not say which the deployment names.")
	}
	return ctx.Err()
}
