// Package report judges a model beside its baselines, and writes the result as
// text or as one self-contained HTML page.
package report

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
)

// Comparison is a model's scores beside those of the baselines in its file.
type Comparison struct {
	Family string `json:"family"`
	eval.Scores
	Baselines struct {
		Markov  eval.Scores `json:"markov"`
		Poisson eval.Scores `json:"poisson"`
	} `json:"baselines"`
}

// compared is the number of models in a Comparison.
const compared = 3

// Compare scores a snapshot on data that holds an event. It tells progress, from
// any goroutine, the share of the work that is done.
func Compare(ctx context.Context, s *families.Snapshot, data *model.Data, workers int, progress func(float64)) (Comparison, error) {
	pace := newPace(ctx, workers, compared*len(data.Samples), progress)
	c := compare(s, pace.Score(s.Model, data), data, pace)
	return c, ctx.Err()
}

// compare puts the baselines' scores beside the model's own.
func compare(s *families.Snapshot, own eval.Scores, data *model.Data, pace eval.Pace) Comparison {
	c := Comparison{Family: s.Model.Family(), Scores: own}
	c.Baselines.Markov, c.Baselines.Poisson = pace.Score(s.Markov, data), pace.Score(s.Poisson, data)
	return c
}

// newPace follows work of about so many forecasts, and stops it when ctx ends.
func newPace(ctx context.Context, workers, forecasts int, progress func(float64)) eval.Pace {
	var begun atomic.Int64
	return eval.Pace{Workers: workers, Proceed: func(more int) bool {
		progress(min(1, float64(begun.Add(int64(more)))/float64(forecasts)))
		return ctx.Err() == nil
	}}
}

// measure is one line of a comparison.
type measure struct {
	Name, Meaning string
	// Values are those of the model, Markov and Poisson.
	Values [3]value
}

type value struct {
	Text string
	Best bool
}

func (c *Comparison) measures() []measure {
	const higher, lower = 1, -1
	line := func(name, meaning string, better float64, format func(float64) string, of func(eval.Scores) float64) measure {
		m, all := measure{Name: name, Meaning: meaning}, []float64{of(c.Scores), of(c.Baselines.Markov), of(c.Baselines.Poisson)}
		best := better * max(better*all[0], better*all[1], better*all[2])
		for i, x := range all {
			m.Values[i] = value{Text: format(x), Best: format(x) == format(best)}
		}
		return m
	}
	nats := func(x float64) string { return fmt.Sprintf("%.3f", x) }
	return []measure{
		line("log-likelihood", "nats per event, for type and time together; higher is better", higher, nats, func(s eval.Scores) float64 { return s.LogLikelihood }),
		line("accuracy", "the likeliest type came next", higher, display.Percent, func(s eval.Scores) float64 { return s.Accuracy }),
		line("top-5 accuracy", "one of the five likeliest came next", higher, display.Percent, func(s eval.Scores) float64 { return s.Top5 }),
		line("wait MAE", "mean error of the median wait", lower, display.Seconds, func(s eval.Scores) float64 { return s.WaitMAE }),
		line("wait RMSE", "root mean square error of the mean wait", lower, display.Seconds, func(s eval.Scores) float64 { return s.WaitRMSE }),
	}
}

// WriteTable writes the scores side by side.
func (c *Comparison) WriteTable(w io.Writer) error {
	rows := [][]string{{"", "this model", "markov", "poisson"}}
	for _, m := range c.measures() {
		rows = append(rows, []string{m.Name, m.Values[0].Text, m.Values[1].Text, m.Values[2].Text, m.Meaning})
	}
	return display.Table(w, rows)
}
