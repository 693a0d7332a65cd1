package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

type tailOptions struct {
	fromStart, rejects, alerts bool
	count                      int
	user                       string
}

func (a *app) tailCommand() *cobra.Command {
	var o tailOptions
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print predictions as they are made",
		Long: `Print each prediction as one line of JSON, until interrupted. A user's predictions come in
order. It joins no consumer group.`,
		Example: `  nextwhen tail --user u17
  nextwhen tail --from-start --count 10
  nextwhen tail --rejects --from-start
  nextwhen tail --alerts`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case o.count < 0:
				return usagef("--count must not be negative")
			case o.rejects && o.alerts:
				return usagef("give --rejects or --alerts, not both")
			case o.rejects && o.user != "":
				return usagef("--user does not go with --rejects: a record that cannot be read has no user")
			}
			return a.tail(cmd.Context(), o)
		},
	}
	cmd.Flags().BoolVar(&o.fromStart, "from-start", false, "Start at the oldest record, rather than now.")
	cmd.Flags().IntVar(&o.count, "count", 0, "Stop after this many records. 0 never stops.")
	cmd.Flags().StringVar(&o.user, "user", "", "Print only this user's records.")
	cmd.Flags().BoolVar(&o.rejects, "rejects", false, "Print the records that were rejected, with their reasons.")
	cmd.Flags().BoolVar(&o.alerts, "alerts", false, "Print alerts.")
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) tail(ctx context.Context, o tailOptions) error {
	layout := &a.config.Kafka.Layout
	topic := layout.Predictions
	if o.rejects {
		topic = layout.Rejects
	} else if o.alerts { // this command need not be told which alerts serve raises
		topic, layout.Alerts = a.config.Kafka.Alerts, a.config.Kafka.Alerts
	}
	client, err := service.OpenKafka(ctx, a.config)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Logs(ctx, topic); err != nil && o.alerts {
		return fmt.Errorf("%w: 'nextwhen serve' makes it when given --overdue or --odd, or --watch or --deadline with a threshold", err)
	}
	enough := errors.New("enough")
	out, terminal, printed := bufio.NewWriterSize(a.stdout, 64<<10), isTerminal(a.stdout), 0
	err = stream.Tail(ctx, client, topic, o.fromStart, func(records []kafka.Record) error {
		for _, record := range records {
			if o.user != "" && string(record.Key) != o.user {
				continue
			}
			if terminal {
				record.Value = []byte(display.Text(string(record.Value)))
			}
			_, _ = out.Write(append(record.Value, '\n')) // Flush reports a failure
			if printed++; printed == o.count {
				return cmp.Or(out.Flush(), enough)
			}
		}
		return out.Flush()
	})
	if errors.Is(err, enough) || ctx.Err() != nil && o.count == 0 {
		return nil
	}
	return err
}
