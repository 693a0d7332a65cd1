package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/query"
)

type forecastFlags struct {
	forecast.Question
	model, at, by string
}

func (a *app) forecastCommand() *cobra.Command {
	var flags forecastFlags
	cmd := &cobra.Command{
		Use:   "forecast [FILE...]",
		Short: "Give the totals of everyone's events in the time ahead",
		Long: `Give the count and the amount of each type over all users, newcomers included, with 80% intervals.

It asks the live deployment, as of now. With files of events, it needs no servers and no model,
and answers as of their last event. --at gives another moment.`,
		Example: `  nextwhen forecast --within 1h,1d
  nextwhen forecast orders.csv --amount-field total --within 30d --by country`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if flags.model != "" && len(files) == 0 {
				return usagef("--model needs files of events")
			}
			err := a.forecast(cmd.Context(), files, flags)
			if errors.Is(err, query.ErrBadQuestion) {
				return usageError{err}
			}
			return err
		},
	}
	offerHorizons(cmd, &flags.Within, "The `durations` to give totals for. Unset: 1h, 1d and 7d.")
	cmd.Flags().StringArrayVar(&flags.Types, "type", nil, "A `type` to count, in which * stands for any text. Unset: every type.")
	cmd.Flags().StringVar(&flags.by, "by", "", "Also split the totals by the value in force of this `attribute`.")
	cmd.Flags().StringVar(&flags.at, "at", "", "The `time` to answer as of: a date, now, or end for the last event.")
	cmd.Flags().StringVar(&flags.model, "model", "", "A model `file`, whose attributes and amount are read from the files.")
	offerServers(cmd)
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) forecast(ctx context.Context, files []string, flags forecastFlags) error {
	if _, err := flags.Horizons(); err != nil {
		return err
	}
	read := a.liveEvents
	if len(files) > 0 {
		read = func(ctx context.Context, by string) (*forecast.Events, error) {
			return a.fileEvents(ctx, files, flags.model, by)
		}
	}
	events, err := read(ctx, flags.by)
	if err != nil {
		return err
	}
	at, err := events.Moment(flags.at, a.config.Input.Options)
	if err != nil {
		return err
	}
	answer, err := events.Forecast(ctx, at, flags.Question)
	if err != nil {
		return err
	}
	return a.report(answer, func() error { return answer.WriteText(a.stdout) })
}

func (a *app) liveEvents(ctx context.Context, by string) (*forecast.Events, error) {
	s, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	bar := a.progress("Reading")
	defer bar.done()
	return forecast.Read(ctx, s, by, bar.set)
}

func (a *app) fileEvents(ctx context.Context, paths []string, modelPath, by string) (*forecast.Events, error) {
	if err := checkPaths("", append([]string{modelPath}, paths...)); err != nil {
		return nil, err
	}
	if modelPath != "" {
		if _, err := a.openModel(modelPath); err != nil {
			return nil, err
		}
	}
	if by != "" {
		a.config.Input.Options.Remember(by, event.Category)
	}
	var log *event.Log
	summary, err := a.read(paths, "Reading", func(files *ingest.Files) (summary ingest.Summary, err error) {
		log, summary, err = files.Log(ctx, event.NewTypes())
		return summary, err
	})
	if err != nil {
		return nil, err
	}
	events, err := forecast.OfLog(log, cmp.Or(summary.Sampled, 1), by)
	if err != nil || !a.config.Input.EndIsGiven() {
		return events, err
	}
	until, err := a.config.Input.ObservedUntil(log)
	if err != nil {
		return nil, usageError{err}
	}
	events.Now = *cmp.Or(until, &events.Now)
	return events, nil
}

// offerHorizons gives a command a --within of its own, since the setting of that name is for the stream's records.
func offerHorizons(cmd *cobra.Command, seconds *[]float64, doc string) {
	cmd.Flags().Func("within", doc, func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			d, err := config.ParseDuration(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			*seconds = append(*seconds, d.Seconds())
		}
		return nil
	})
}
