package cli

import (
	"context"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/backtest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
)

type backtestFlags struct {
	cuts   []string
	every  time.Duration
	within []float64
	all    bool
	page   string
}

func (a *app) backtestCommand() *cobra.Command {
	var flags backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest FILE... --cut TIME",
		Short: "Train on the past, ask about what followed, and score it",
		Long: `Train on the events up to a cut, ask each watch and deadline of every user so far,
and compare the answers with what followed, beside a simple baseline.
With --overdue, --odd or a threshold, it also lists the alerts that serve would have raised.
With --within, it scores the totals that forecast gives.

Leave at least the watch's time between the last cut and the end of the events. Where few
cases are open at once, --every asks again, with the same model, to give more answers.`,
		Example: `  nextwhen backtest orders.csv --amount-field total --cut 2026-09-01 --watch purchase:90d --report backtest.html
  nextwhen backtest tickets.csv --cut 2026-03-01,2026-06-01 --every 1w --end closed --deadline closed:10d
  nextwhen backtest devices.csv --cut 2026-06-01 --overdue 0.99 --odd 1
  nextwhen backtest orders.csv --cut 2026-06-01 --every 1d --within 1d,7d`,
		Args: needs("FILE..."),
		RunE: func(cmd *cobra.Command, files []string) error {
			switch {
			case len(flags.cuts) == 0 || len(flags.cuts) > backtest.MaxCuts:
				return usagef("--cut takes from 1 to %d times", backtest.MaxCuts)
			case len(a.config.Query.Watched()) == 0 && !alert.Asked(a.config.Query) && flags.within == nil:
				return usagef("nothing to ask: give a --watch or a --deadline, --within for totals, or --overdue or --odd for alerts")
			}
			if err := checkPaths(flags.page, files); err != nil {
				return err
			}
			return a.backtest(cmd.Context(), files, flags)
		},
	}
	cmd.Flags().StringSliceVar(&flags.cuts, "cut", nil, "The `times` to train and to ask at.")
	durationFlag(cmd, &flags.every, "every", "Ask again after each such `duration`, until the next cut or the end.")
	offerHorizons(cmd, &flags.within, "Score the totals of everyone's events within these `durations`.")
	cmd.Flags().BoolVar(&flags.all, "all", false, "Keep the cases that have ended.")
	cmd.Flags().StringVar(&flags.page, "report", "", "Also write a self-contained HTML `file` with scores and calibration.")
	cobra.CheckErr(cmd.MarkFlagRequired("cut"))
	config.AddFlags(cmd.Flags(), "model", "output.watch", "output.deadline", "output.end", "alerts.overdue", "alerts.odd", "alerts.cooldown", "learn.leave_out", "learn.keep_incidents")
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) backtest(ctx context.Context, files []string, flags backtestFlags) error {
	var run *backtest.Run
	var until *event.Time
	_, err := a.readInTimeOrder(ctx, files, "Backtesting", func(e ingest.Event, _ ingest.Position) (err error) {
		if run == nil { // only an event can tell whether times have dates
			if run, until, err = a.startBacktest(flags, e.Undated); err != nil {
				return err
			}
		}
		if until != nil && e.Time > *until {
			return nil
		}
		return run.Add(ctx, e)
	})
	if err != nil {
		return err
	}
	result, err := run.Finish(ctx, until)
	if err != nil {
		return err
	}
	if flags.page != "" {
		if err := a.writeFile(flags.page, func(w io.Writer) error { return result.WriteHTML(w, files) }); err != nil || flags.page == "-" {
			return err
		}
		defer a.notef("Wrote %s.", display.Text(flags.page))
	}
	return a.report(result, func() error { return result.WriteText(a.stdout) })
}

// startBacktest also returns the end of observation, if --observed-until gives one.
func (a *app) startBacktest(flags backtestFlags, undated bool) (*backtest.Run, *event.Time, error) {
	o := backtest.Options{Every: flags.every, Limits: a.config.History, Debounce: a.config.Input.Options.Debounce, Train: a.trainAtCut}
	for _, text := range flags.cuts {
		cut, err := query.ParseMoment(text, undated, a.config.Input.Options)
		if err != nil {
			return nil, nil, usagef("--cut %s: %w", text, err)
		}
		o.Cuts = append(o.Cuts, cut)
	}
	o.Cuts = slices.Compact(slices.Sorted(slices.Values(o.Cuts)))
	until, err := a.config.Input.ObservedUntil(&event.Log{Undated: undated})
	if err != nil {
		return nil, nil, usageError{err}
	}
	var checks []backtest.Check
	if len(a.config.Query.Watched()) > 0 {
		checks = append(checks, backtest.Outcomes(a.config.Query, flags.all))
	}
	if alert.Asked(a.config.Query) {
		checks = append(checks, backtest.Alerts(a.config.Alerts, a.config.Query, o.Limits, o.Debounce))
	}
	if checks == nil { // totals need no model
		o.Train = func(context.Context, *event.Log, event.Time) (*families.Snapshot, error) { return nil, nil }
	}
	if flags.within != nil {
		checks = append(checks, backtest.Totals(flags.within))
	}
	return backtest.New(o, checks...), until, nil
}

func (a *app) trainAtCut(ctx context.Context, past *event.Log, cut event.Time) (*families.Snapshot, error) {
	options := online.TrainOptions{
		Observation: model.Observation{Limits: a.config.History, Tick: a.config.Input.Tick.Seconds(), Until: &cut},
		Options:     a.config.Model.Options, Screen: &a.config.Learn.Screen, Seed: a.config.Model.Seed, Workers: runtime.GOMAXPROCS(0),
	}
	// Watches and deadlines get the same answers beside any family, so the quickest will do. Overdue and odd alerts do not.
	if family := &options.Options.Family; (*family == "" || *family == families.Auto) && a.config.Query.Overdue == 0 && a.config.Query.Odd == 0 {
		*family = markov.Family
	}
	trained, err := online.Train(ctx, past, options)
	if err != nil {
		return nil, err
	}
	return trained.Snapshot, nil
}
