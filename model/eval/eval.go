// Package eval scores models on samples, through the same forecasts that serve.
package eval

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Scores are means over the events that were scored.
type Scores struct {
	Events int `json:"events"`
	// LogLikelihood is in nats per event, with time in seconds. Censored silences count in it.
	LogLikelihood float64 `json:"log_likelihood"`
	// Accuracy and Top5 are judged without knowing when the event came.
	Accuracy float64 `json:"accuracy"`
	Top5     float64 `json:"top5_accuracy"`
	// WaitMAE is the error of the median wait, and WaitRMSE that of the mean, both
	// restricted to the model's horizon.
	WaitMAE  float64 `json:"wait_mae"`
	WaitRMSE float64 `json:"wait_rmse"`
}

// Score scores a model on data that holds an event.
func Score(m model.Model, data *model.Data, workers int) Scores {
	return Pace{Workers: workers}.Score(m, data)
}

// Score is the function of that name, at this pace.
func (p Pace) Score(m model.Model, data *model.Data) Scores {
	s := newScorer(m, data)
	p.each(m, data, func(i int, f model.Forecast) { s.record(i, f) })
	return s.scores()
}

// scorer gathers how well a model did on each sample.
type scorer struct {
	judge   *Judge
	domain  *model.Domain
	data    *model.Data
	results []result
}

type result struct {
	logLikelihood, absolute, squared float64
	first, top                       bool
}

func newScorer(m model.Model, data *model.Data) *scorer {
	return &scorer{NewJudge(m, data), m.Domain(), data, make([]result, len(data.Samples))}
}

// record scores a sample, and returns the likeliest type unless the sample is censored or the model names none.
func (c *scorer) record(sample int, f model.Forecast) (best guess) {
	s, r := &c.data.Samples[sample], &c.results[sample]
	r.logLikelihood = c.judge.LogLikelihood(f, s)
	if s.Censored {
		return best
	}
	var room [5]model.Candidate
	likeliest := c.judge.Likeliest(room[:], f, len(room))
	rank := c.judge.Rank(likeliest, s)
	r.first, r.top = rank == 0, rank >= 0
	r.absolute = math.Abs(c.domain.Wait(min(f.Gap(math.Ln2), c.domain.Horizon), 0) - s.Recorded)
	r.squared = math.Pow(meanWait(f, c.domain)-s.Recorded, 2)
	if c.judge.other > 0 {
		best = guess{made: true, name: likeliest[0].Type, chance: likeliest[0].P, actual: s.Next}
	}
	return best
}

func (c *scorer) scores() Scores {
	scores := Scores{Events: c.data.Events()}
	each := 1 / float64(scores.Events)
	var first, top int
	for _, r := range c.results {
		scores.LogLikelihood += each * r.logLikelihood
		scores.WaitMAE += each * r.absolute
		scores.WaitRMSE += each * r.squared
		if r.first {
			first++
		}
		if r.top {
			top++
		}
	}
	scores.Accuracy, scores.Top5, scores.WaitRMSE = each*float64(first), each*float64(top), math.Sqrt(scores.WaitRMSE)
	return scores
}

// LogLikelihoods returns the log-likelihood of each sample.
func LogLikelihoods(m model.Model, data *model.Data, workers int) []float64 {
	judge, each := NewJudge(m, data), make([]float64, len(data.Samples))
	Each(m, data, workers, func(i int, f model.Forecast) { each[i] = judge.LogLikelihood(f, &data.Samples[i]) })
	return each
}

// Judge compares one model's forecasts with how samples ended. A type without a
// row gets an equal part of Other, so that models with different rows compare.
type Judge struct {
	vocabulary *model.Vocabulary
	types      *event.Types
	rows       []int32
	other      int
	parts      float64
}

// NewJudge returns a judge of m on data. It is safe for concurrent use.
func NewJudge(m model.Model, data *model.Data) *Judge {
	vocabulary := m.Domain().Vocabulary
	judge := &Judge{vocabulary: vocabulary, types: data.Types, rows: vocabulary.Map(data.Types).Rows(), other: vocabulary.Other()}
	rowless := 0
	for _, row := range judge.rows {
		if int(row) == judge.other {
			rowless++
		}
	}
	judge.parts = float64(max(1, rowless, vocabulary.Pooled()))
	return judge
}

// LogLikelihood returns ln λ_next(gap) − Σ_u ∫λ_u, or the integral alone for a censored sample.
func (j *Judge) LogLikelihood(f model.Forecast, s *model.Sample) float64 {
	if s.Censored {
		return -f.Hazard(s.Gap)
	}
	row := int(j.rows[s.Next])
	intensity := f.Intensity(row, s.Gap)
	if row == j.other {
		intensity /= j.parts
	}
	return math.Log(intensity) - f.Hazard(s.Gap)
}

// Likeliest overwrites dst with the top types that a forecast can name, best first.
func (j *Judge) Likeliest(dst []model.Candidate, f model.Forecast, top int) []model.Candidate {
	dst = model.Likeliest(dst, f.Next(0)[:j.other], top)
	for i := range dst {
		dst[i].Type = j.vocabulary.Name(dst[i].Row)
	}
	return model.Merge(dst, model.Recalled(f), top)
}

// Rank returns the place of the sample's next type among the candidates, or −1.
func (j *Judge) Rank(candidates []model.Candidate, s *model.Sample) int {
	return slices.IndexFunc(candidates, func(c model.Candidate) bool {
		return c.Row == int(j.rows[s.Next]) && (c.Row != j.other || c.Type == j.types.Name(s.Next))
	})
}

// quantileHazards holds the hazard at the middle of each of so many equal shares of waits.
var quantileHazards = func() (hazards [32]float64) {
	for q := range hazards {
		hazards[q] = -math.Log1p(-(float64(q) + 0.5) / float64(len(hazards)))
	}
	return hazards
}()

// meanWait averages evenly spaced quantiles, cut at the horizon: the tail's own mean may be infinite.
func meanWait(f model.Forecast, domain *model.Domain) float64 {
	sum := 0.0
	for _, hazard := range &quantileHazards {
		sum += domain.Wait(min(f.Gap(hazard), domain.Horizon), 0)
	}
	return sum / float64(len(quantileHazards))
}
