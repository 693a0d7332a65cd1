package markov

import (
	"context"
	"maps"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/model"
)

const (
	bins = 24
	// ratePrior is the number of events, at the pooled rate, that each bin's rate starts from.
	ratePrior = 1.0
)

// Fit counts the transitions and gaps of the job's lower data.
func Fit(_ context.Context, job model.Job) (*Model, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	return estimate(job.Lower, clock.Fit(job.Lower, bins)), nil
}

// tally is what followed one row.
type tally struct {
	next             map[int32]float64
	events, exposure [bins]float64
}

func estimate(data *model.Data, c *clock.Clock) *Model {
	domain := data.Domain(model.MaxTypes)
	rows := domain.Vocabulary.Map(data.Types).Rows()
	tallies := make([]tally, domain.Vocabulary.Rows())
	for i := range data.Samples {
		s := &data.Samples[i]
		t, weight := &tallies[rows[s.History.Last().Type]], float64(s.Weight)
		z, _ := c.At(s.Start(), s.Gap)
		var exposure [bins]float32
		last := c.Bins.Expose(exposure[:], z)
		for bin, time := range exposure[:last+1] {
			t.exposure[bin] += weight * float64(time)
		}
		if !s.Censored && weight > 0 {
			if t.next == nil {
				t.next = map[int32]float64{}
			}
			t.next[rows[s.Next]] += weight
			t.events[last] += weight
		}
	}
	m := &Model{parameters{Domain: domain, Clock: c, Shares: data.Shares(domain.Vocabulary)}}
	for i := range tallies {
		m.p.After = append(m.p.After, tallies[i].smooth(len(c.Bins)))
	}
	return m
}

// smooth backs off as Witten and Bell do: in proportion to the number of
// different types that have followed.
func (t *tally) smooth(binCount int) after {
	a := after{Rows: slices.Sorted(maps.Keys(t.next)), Rates: make(model.Floats, binCount)}
	novelty := float64(max(1, len(a.Rows)))
	total := novelty
	for bin := range a.Rates {
		a.Rates[bin] = float32((t.events[bin] + ratePrior) / (t.exposure[bin] + ratePrior))
		total += t.events[bin]
	}
	for _, row := range a.Rows {
		a.Chances = append(a.Chances, max(float32(t.next[row]/total), 1e-30))
	}
	a.Backoff = float32(novelty / total)
	return a
}
