package online

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
)

const (
	// The gate judges nothing on fewer events, or fewer independent cells, than these.
	minGateEvents, minGateCells = 20, 5
	// confidence is how sure the gate must be that a candidate is worse, to refuse it.
	confidence = 0.975
	// doubtfulLoss, in nats per event, is too much to risk against a live model even when chance could explain it.
	doubtfulLoss = 0.1
)

// Gate holds the figures behind a verdict. Likelihoods are in nats per event.
type Gate struct {
	Events        int     `json:"events"`
	LogLikelihood float64 `json:"log_likelihood"`
	// Baseline and Live compare the candidate with the Markov baseline and with the live version.
	Baseline *Comparison `json:"baseline,omitempty"`
	Live     *Comparison `json:"live,omitempty"`
	// Watches holds the figures of the watches that the candidate was trained for.
	Watches []WatchGate `json:"watch,omitempty"`
}

// Comparison is the candidate against one rival, on the same events.
type Comparison struct {
	// Gain is the candidate's log-likelihood less the rival's.
	Gain float64 `json:"gain"`
	// Margin is half the width of Gain's 95% confidence interval, with errors clustered by user.
	Margin float64 `json:"margin"`
}

func (c *Comparison) worse() bool { return c != nil && c.Gain+c.Margin < 0 }

// standing words a comparison that the candidate has not lost.
func (c *Comparison) standing() string {
	if c != nil && c.Gain-c.Margin > 0 {
		return "better than"
	}
	return "not measurably worse than"
}

// String implements fmt.Stringer.
func (c *Comparison) String() string {
	digits := 3
	if 0 < c.Margin && c.Margin < 0.001 {
		digits = 5
	}
	return fmt.Sprintf("%+.*f ± %.*f", digits, c.Gain, digits, c.Margin)
}

// trial is held-out data on which models are compared.
type trial struct {
	data    *model.Data
	cell    func(*model.Sample) uint64
	workers int
}

// keeping returns the trial on some of its samples.
func (t trial) keeping(keep func(*model.Sample) bool) trial {
	t.data = t.data.With(slices.DeleteFunc(slices.Clone(t.data.Samples), func(s model.Sample) bool { return !keep(&s) }))
	return t
}

func (t trial) enough() bool {
	cells := map[uint64]bool{}
	for i := 0; i < len(t.data.Samples) && len(cells) < minGateCells; i++ {
		cells[t.cell(&t.data.Samples[i])] = true
	}
	return len(cells) >= minGateCells && t.data.Events() >= minGateEvents
}

// score returns each sample's log-likelihood, and false unless all are finite.
// As in serving, the model is shown no more events than it learned from.
func (t trial) score(m model.Model, reach int) ([]float64, bool) {
	data := t.data
	if reach < data.Limits.Events {
		data = data.With(slices.Clone(data.Samples))
		for i := range data.Samples {
			data.Samples[i].History = data.Samples[i].History.Newest(reach)
		}
	}
	scores := eval.LogLikelihoods(m, data, t.workers)
	return scores, !slices.ContainsFunc(scores, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// mean returns the weighted sum of the samples' values, per event, and its margin of error.
func (t trial) mean(value func(sample int) float64) (mean, margin float64) {
	type sums struct{ value, events float64 }
	var total sums
	var cells []sums
	index := map[uint64]int{}
	for i := range t.data.Samples {
		s := &t.data.Samples[i]
		name := t.cell(s)
		if _, known := index[name]; !known {
			index[name], cells = len(cells), append(cells, sums{})
		}
		for _, sum := range []*sums{&total, &cells[index[name]]} {
			if sum.value += float64(s.Weight) * value(i); !s.Censored {
				sum.events += float64(s.Weight)
			}
		}
	}
	mean = total.value / total.events
	squares, n := 0.0, float64(len(cells))
	for _, c := range cells {
		residual := c.value - mean*c.events
		squares += residual * residual
	}
	return mean, distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(confidence) * math.Sqrt(squares*n/(n-1)) / total.events
}

// compare returns nil unless both models' scores are finite.
func (t trial) compare(candidate, rival model.Model, rivalReach int) *Comparison {
	ours, oursFinite := t.score(candidate, t.data.Limits.Events)
	theirs, theirsFinite := t.score(rival, rivalReach)
	if !oursFinite || !theirsFinite {
		return nil
	}
	gain, margin := t.mean(func(i int) float64 { return ours[i] - theirs[i] })
	return &Comparison{Gain: gain, Margin: margin}
}

// judge says whether a candidate may serve. unseen is the part of t that the
// live model, if there is one, did not learn from.
func (t trial) judge(candidate, baseline model.Model, live *Incumbent, unseen trial) (*Gate, Verdict, string) {
	scores, finite := t.score(candidate, t.data.Limits.Events)
	if !finite {
		return nil, Refused, "the candidate's likelihood is not finite"
	}
	g := &Gate{Events: t.data.Events(), Baseline: t.compare(candidate, baseline, t.data.Limits.Events)}
	g.LogLikelihood, _ = t.mean(func(i int) float64 { return scores[i] })
	if live != nil {
		g.Live = unseen.compare(candidate, live.Snapshot.Model, live.Snapshot.Limits.Events)
	}
	switch {
	case g.Live.worse():
		return g, Refused, fmt.Sprintf("the candidate is worse than version %d: %s nats per event", live.Version, g.Live)
	case g.Baseline.worse():
		return g, Refused, fmt.Sprintf("the candidate is worse than the Markov baseline: %s nats per event", g.Baseline)
	case g.Live != nil && g.Live.Gain < -doubtfulLoss:
		return g, TooLittleData, fmt.Sprintf("the candidate may be much worse than version %d: %s nats per event", live.Version, g.Live)
	case g.Live != nil:
		return g, Passed, fmt.Sprintf("the candidate is %s version %d, and %s the Markov baseline", g.Live.standing(), live.Version, g.Baseline.standing())
	}
	return g, Passed, fmt.Sprintf("the candidate is %s the Markov baseline", g.Baseline.standing())
}
