package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
)

// overlapByChance is the share of events that can match training data by
// coincidence, as when coarse times all count from 0.
const overlapByChance = 0.1

// Evaluation is all that is known of a model on some data.
type Evaluation struct {
	Comparison
	// Silences counts the users who were still silent when observation ended.
	Silences int     `json:"censored"`
	Tick     float64 `json:"tick"`
	// Overlap estimates the share of the events that the model was trained on.
	Overlap      float64 `json:"training_overlap"`
	TrainingData bool    `json:"training_data"`
	// Unknown is the share of the events whose type the model did not learn.
	Unknown float64 `json:"unknown_types"`
	*eval.Diagnosis
	Watches []eval.WatchScores `json:"watch,omitempty"`
	// Ends lists the types whose cases the watches' scores leave out.
	Ends []string `json:"ends,omitempty"`

	snapshot *families.Snapshot
}

// Evaluate judges a snapshot on data. It checks the horizons of a query, and its watches, which the snapshot must answer.
func Evaluate(ctx context.Context, s *families.Snapshot, data *model.Data, query model.Query, workers int, progress func(float64)) (*Evaluation, error) {
	if data.Events() == 0 {
		return nil, errors.New("nothing to score: no observed event follows an earlier one of the same user")
	}
	passes := compared
	if len(query.Watch) > 0 {
		if passes += 2; query.End == nil { // at events, and in silences
			query.End = eval.Endings(data)
		}
	}
	pace := newPace(ctx, workers, passes*len(data.Samples), progress)
	diagnosis := eval.Diagnose(s.Model, data, withTypicalGap(s.Complete(query).Within, data), pace)
	comparison := compare(s, diagnosis.Overall, data, pace)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e := &Evaluation{
		Comparison: comparison, Silences: len(data.Samples) - comparison.Events, Tick: data.Tick,
		Overlap: s.Origin.Overlap(data), snapshot: s,
		Diagnosis: diagnosis,
		Watches:   eval.ScoreWatches(func() *model.Oracle { return s.NewOracle(data.Types, query) }, query, data, pace),
		Ends:      query.End,
	}
	e.TrainingData = e.Overlap > overlapByChance
	vocabulary := s.Model.Domain().Vocabulary
	for _, t := range e.Types {
		if vocabulary.Row(t.Type) == vocabulary.Other() {
			e.Unknown += float64(t.Events) / float64(e.Events)
		}
	}
	return e, ctx.Err()
}

// withTypicalGap adds the median gap to horizons that all miss it, since those
// ask only about what is nearly certain or nearly impossible.
func withTypicalGap(horizons []float64, data *model.Data) []float64 {
	var gaps []float64
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/10_000 {
		gaps = append(gaps, data.Samples[i].Recorded)
	}
	slices.Sort(gaps)
	typical := gaps[len(gaps)/2]
	if typical > 0 && (len(horizons) == 0 || typical < slices.Min(horizons) || typical > slices.Max(horizons)) {
		horizons = append(slices.Clone(horizons), typical)
	}
	return slices.Sorted(slices.Values(horizons))
}

// basis says what the scores are means of.
func (e *Evaluation) basis() string {
	text := display.Counted(e.Events, "event")
	if e.Silences > 0 {
		text += " and " + display.Counted(e.Silences, "closing silence")
	}
	return text + ", with a tick of " + display.Seconds(e.Tick)
}

// Warnings are what a reader must know before believing the scores.
func (e *Evaluation) Warnings() (warnings []string) {
	if e.TrainingData {
		warnings = append(warnings, fmt.Sprintf("This is the model's training data: it learned from about %.0f%% of these events, so the scores flatter it.", 100*e.Overlap))
	}
	if e.Unknown >= 0.01 {
		warnings = append(warnings, fmt.Sprintf("%s of these events have a type that the model did not learn.", display.Percent(e.Unknown)))
	}
	return warnings
}

// WriteText writes the main figures for a terminal.
func (e *Evaluation) WriteText(w io.Writer) error {
	fmt.Fprintf(w, "The %s model, on %s:\n\n", e.Family, e.basis())
	if err := e.WriteTable(w); err != nil {
		return err
	}
	lines := []string{
		"",
		fmt.Sprintf("F1 of the next type: %.3f micro, %.3f macro.", e.MicroF1, e.MacroF1),
		fmt.Sprintf("Its probability is off by %.1f points on average, and wait quantiles by %.1f at most.", 100*e.Calibration.Next.Error, 100*e.Calibration.Rescaling.Distance),
	}
	if _, err := fmt.Fprintln(w, strings.Join(append(lines, e.Warnings()...), "\n")); err != nil {
		return err
	}
	return writeWatches(w, e.Watches, e.Ends)
}
