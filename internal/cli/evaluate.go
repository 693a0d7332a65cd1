package cli

import (
	"context"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
)

func (a *app) evaluateCommand() *cobra.Command {
	var page string
	cmd := &cobra.Command{
		Use:   "evaluate MODEL FILE...",
		Short: "Score a model on files of events, beside its baselines",
		Long: `Score a model beside the Markov and Poisson baselines stored in its file.

Each event but a user's first is predicted from the ones before it. The tick is the
model's own, unless --tick gives another. If the model was trained on these events,
the result says so.`,
		Example: `  nextwhen evaluate shop.model test.csv
  nextwhen evaluate shop.model test.csv --watch purchase:24h --report report.html
  nextwhen evaluate shop.model test.csv --json | jq .log_likelihood`,
		Args: needs("MODEL", "FILE..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkPaths(page, args); err != nil {
				return err
			}
			return a.evaluate(cmd.Context(), args[0], args[1:], page)
		},
	}
	cmd.Flags().StringVar(&page, "report", "", "Also write a self-contained HTML `file` with scores, calibration and the graph.")
	config.AddFlags(cmd.Flags(), "output.within", "output.watch", "output.end", "learn.leave_out")
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) evaluate(ctx context.Context, modelPath string, files []string, page string) error {
	snapshot, err := a.openWatching(modelPath)
	if err != nil {
		return err
	}
	data, err := a.readSamples(ctx, snapshot, files)
	if err != nil {
		return err
	}
	bar := a.progress("Scoring")
	evaluation, err := report.Evaluate(ctx, snapshot, data, a.config.Query, runtime.GOMAXPROCS(0), bar.set)
	bar.done()
	if err != nil {
		return err
	}
	if page != "" {
		if err := a.writeFile(page, func(w io.Writer) error { return evaluation.WriteHTML(w, modelPath, files) }); err != nil {
			return err
		}
		if page == "-" {
			return nil
		}
		defer a.notef("Wrote %s.", display.Text(page))
	}
	if a.json {
		for _, warning := range evaluation.Warnings() {
			a.notef("%s", warning)
		}
	}
	return a.report(evaluation, func() error { return evaluation.WriteText(a.stdout) })
}

// readSamples cuts files into samples as the model's own were cut.
func (a *app) readSamples(ctx context.Context, snapshot *families.Snapshot, files []string) (*model.Data, error) {
	log, err := a.readLog(ctx, files, event.NewTypes())
	if err != nil {
		return nil, err
	}
	if err := checkCalendar(snapshot.Model, log.Undated); err != nil {
		return nil, err
	}
	observation, err := a.observation(snapshot.Limits, log)
	if err != nil {
		return nil, err
	}
	if a.config.Input.Tick == 0 {
		observation.Tick = snapshot.Model.Domain().Tick
	}
	data := model.NewData(log, observation)
	online.LeaveOut(data, a.config.Learn.LeaveOut...)
	return data, nil
}
