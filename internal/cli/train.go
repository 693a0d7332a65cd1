package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
)

func (a *app) trainCommand() *cobra.Command {
	var output string
	var dev []string
	cmd := &cobra.Command{
		Use:   "train FILE... -o MODEL",
		Short: "Fit a model to files of events",
		Long: `Fit a model with the learner's own code, and write it with its two baselines.

Users are dealt into three slices: one fits the weights, one chooses the graph and
when to stop, and the last is kept for the closing scores. With --dev, all of FILE
fits the weights, and the dev file makes the choices and gives the scores.`,
		Example: `  nextwhen train events.csv -o shop.model
  nextwhen train train.csv.gz --dev dev.csv.gz --tick 1s -o shop.model
  nextwhen train log.csv --user-field ticket --type-field step -o desk.model`,
		Args: needs("FILE..."),
		RunE: func(cmd *cobra.Command, files []string) error { return a.train(cmd.Context(), files, dev, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "The model `file` to write.")
	cmd.Flags().StringArrayVar(&dev, "dev", nil, "A `file` of held-out events, in place of a slice of FILE.")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	config.AddFlags(cmd.Flags(), "model", "output.watch", "output.deadline", "output.end", "learn.leave_out", "learn.keep_incidents")
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

// training is the result of train.
type training struct {
	Model string `json:"model"`
	// Choice says why the family was chosen, if that was left to the data.
	Choice  string  `json:"choice,omitempty"`
	Types   int     `json:"types"`
	Trained int     `json:"trained_events"`
	Tick    float64 `json:"tick"`
	Seconds float64 `json:"seconds"`
	// ScoredOn is "unused" for a slice that fitting never saw, and "dev" for the one that made its choices.
	ScoredOn string `json:"scored_on"`
	// Omitted lists the spans of time that were left out.
	Omitted []online.Omission `json:"omitted,omitempty"`
	// Attributes says what each gains for the next event.
	Attributes []model.AttributeGain `json:"attributes,omitempty"`
	report.Comparison
}

func (a *app) train(ctx context.Context, files, dev []string, output string) error {
	if err := checkPaths(output, slices.Concat(files, dev)); err != nil {
		return err
	}
	log, options, err := a.readTraining(ctx, files, dev)
	if err != nil {
		return err
	}
	started, bar := time.Now(), a.progress("Training")
	options.Progress = bar.set
	trained, err := online.Train(ctx, log, options)
	bar.done()
	if err != nil {
		return err
	}
	for _, o := range trained.Omitted {
		a.notef("Left out of training: %s.", describeOmission(o, log.Undated))
	}
	snapshot := trained.Snapshot
	if err := a.writeModel(output, snapshot); err != nil {
		return err
	}
	if err := snapshot.CheckQuery(a.config.Query); err != nil {
		a.notef("Note: %s.", display.Text(err.Error()))
	}
	if output == "-" {
		a.stdout = a.stderr // the model has taken standard output
	}

	result := training{
		Model: output, Choice: snapshot.Origin.Choice, Types: snapshot.Model.Domain().Vocabulary.Other(), Trained: snapshot.Origin.Events,
		Tick: options.Observation.Tick, Seconds: time.Since(started).Seconds(), ScoredOn: "unused", Omitted: trained.Omitted,
		Attributes: model.AttributeGains(snapshot.Model),
	}
	scored := trained.Gate
	if scored.Events() == 0 {
		scored, result.ScoredOn = trained.Upper, "dev"
	}
	bar = a.progress("Scoring")
	result.Comparison, err = report.Compare(ctx, snapshot, scored, options.Workers, bar.set)
	bar.done()
	if err != nil {
		return err
	}
	return a.report(result, func() error { return a.printTraining(&result, snapshot.Model.Domain().Vocabulary) })
}

func (a *app) readTraining(ctx context.Context, files, dev []string) (*event.Log, online.TrainOptions, error) {
	options := online.TrainOptions{Options: a.config.Model.Options, Screen: &a.config.Learn.Screen, Seed: a.config.Model.Seed, Workers: runtime.GOMAXPROCS(0)}
	types := event.NewTypes()
	log, err := a.readLog(ctx, files, types)
	if err != nil {
		return nil, options, err
	}
	logs := []*event.Log{log}
	if len(dev) > 0 {
		if options.Dev, err = a.readLog(ctx, dev, types); err != nil {
			return nil, options, err
		}
		if options.Dev.Undated != log.Undated {
			return nil, options, fmt.Errorf("the training file has %s, but the dev file has %s", event.TimeKind(log.Undated), event.TimeKind(options.Dev.Undated))
		}
		logs = append(logs, options.Dev)
	}
	options.Observation, err = a.observation(a.config.History, logs...)
	return log, options, err
}

func (a *app) printTraining(t *training, vocabulary *model.Vocabulary) error {
	fmt.Fprintf(a.stdout, "Wrote %s: %s, from %s of %s, with a tick of %s, in %s.\n",
		display.Text(t.Model), t.Family, display.Counted(t.Trained, "event"), display.Counted(t.Types, "type"), display.Seconds(t.Tick), display.Seconds(t.Seconds))
	if t.Choice != "" {
		fmt.Fprintln(a.stdout, "Why this family:", display.Text(t.Choice))
	}
	if warning := families.TypeWarning(vocabulary); warning != "" {
		fmt.Fprintln(a.stdout, "Warning:", display.Text(warning))
	} else if pooled := vocabulary.Pooled(); pooled > 0 {
		fmt.Fprintf(a.stdout, "%s %s as one, %s.\n", display.Counted(pooled, "rarer type"), display.Agreeing(pooled, "counts", "count"), model.OtherName)
	}
	if t.ScoredOn == "unused" {
		fmt.Fprintf(a.stdout, "\nScores on %s that training never used:\n\n", display.Counted(t.Events, "event"))
	} else {
		fmt.Fprintf(a.stdout, "\nScores on the %s that guided training, so a little flattering.\nFor fair ones, run 'nextwhen evaluate' on another file.\n\n", display.Counted(t.Events, "held-out event"))
	}
	if err := t.WriteTable(a.stdout); err != nil {
		return err
	}
	return report.WriteGains(a.stdout, t.Attributes)
}
