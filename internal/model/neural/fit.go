package neural

import (
	"context"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Fit trains a network and its graph. warm is nil, or a model of the same family.
func Fit(ctx context.Context, job model.Job, build func(*Frame) Network, warm *Model, options bilevel.Options) (*Model, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	m := &Model{parameters: Parameters{Frame: measure(job)}}
	p := &m.parameters
	m.network = build(&p.Frame)
	problem := m.Problem(job.Lower.Types)
	problem.Weights = problem.Layout.Random(rand.New(rand.NewPCG(job.Seed, 0)))
	m.network.(trainable).Start(problem.Weights, quietRates(job.Lower, &p.Frame))
	if warm != nil {
		start := warm.start()
		problem.Warm = &start
	}
	var err error
	if p.Result, err = bilevel.Fit(ctx, job, problem, options); err != nil {
		return nil, err
	}
	return m, nil
}

// Problem describes the model's network for training on samples whose types are in the given table.
func (m *Model) Problem(types *event.Types) bilevel.Problem {
	typeRows := m.Domain().Vocabulary.Map(types).Rows()
	return bilevel.Problem{
		Start: m.start(), Embeddings: m.network.(trainable).Embeddings(), Inputs: inputsOf(m.network),
		NewPass: func(capacity int) bilevel.Pass { return newLoss(&m.parameters.Frame, m.network, typeRows, capacity) },
	}
}

func (m *Model) start() bilevel.Start {
	p := &m.parameters
	return bilevel.Start{Vocabulary: p.Domain.Vocabulary, Layout: m.network.Layout(), Weights: p.Weights, Mask: p.Mask}
}

// rulerSamples is about the number of histories that the rulers are fitted on.
const rulerSamples = 20_000

func measure(job model.Job) Frame {
	var ages, gaps []float64
	r, samples := rand.New(rand.NewPCG(0, 0)), job.Lower.Samples
	for i := 0; i < len(samples); i += 1 + len(samples)/rulerSamples {
		s := &samples[i]
		ages = append(ages, s.Start().Since(s.History.Entries[r.IntN(len(s.History.Entries))].Time))
		if !s.Censored {
			gaps, ages = append(gaps, s.Recorded), append(ages, s.Recorded)
		}
	}
	return Frame{
		Domain: job.Lower.Domain(theta.MaxTypes), History: min(job.Lower.Limits.Events, MaxHistory),
		Clock: clock.Choose(job, Bins), Ages: ruler.Fit(ages, AgeKnots), Gaps: ruler.Fit(gaps, GapKnots),
	}
}
