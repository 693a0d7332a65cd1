package attention

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Fit trains a network and its graph. The generator is logit unless options name another.
func Fit(ctx context.Context, job model.Job, options bilevel.Options) (*Model, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	m, problem := newProblem(job)
	if warm, ok := job.Warm.(*Model); ok {
		problem.Warm = &bilevel.Start{
			Vocabulary: warm.p.Domain.Vocabulary, Layout: &warm.network.Layout, Weights: warm.p.Weights, Mask: warm.p.Mask,
		}
	}
	var err error
	if m.p.Weights, m.p.Mask, err = bilevel.Fit(ctx, job, problem, options); err != nil {
		return nil, err
	}
	return m, nil
}

// newProblem returns a model that lacks only its weights and mask, and the way to learn those.
func newProblem(job model.Job) (*Model, bilevel.Problem) {
	m := &Model{p: parameters{
		Domain: job.Lower.Domain(theta.MaxTypes), History: min(job.Lower.Limits.Events, maxHistory),
		Clock: clock.Choose(job, bins),
	}}
	m.p.Ages, m.p.Gaps = fitRulers(job.Lower)
	vocabulary := m.p.Domain.Vocabulary
	m.network = newNetwork(vocabulary.Rows())
	typeRows := vocabulary.Map(job.Lower.Types).Rows()
	return m, bilevel.Problem{
		Vocabulary: vocabulary, Layout: &m.network.Layout, Embeddings: m.network.types, Generator: theta.Logit,
		Weights: m.network.start(job.Lower.Shares(vocabulary), job.Seed),
		NewPass: func(capacity int) bilevel.Pass {
			return newLoss(m.network, newBatch(&m.p, m.network, capacity), typeRows)
		},
	}
}

// fitRulers measures the ages and the gaps in a sample of histories.
func fitRulers(data *model.Data) (ages, gaps *ruler.Ruler) {
	const samples = 20_000
	var seenAges, seenGaps []float64
	r := rand.New(rand.NewPCG(0, 0))
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/samples {
		s := &data.Samples[i]
		seenAges = append(seenAges, s.History.Last().Time.Since(s.History.Entries[r.IntN(len(s.History.Entries))].Time))
		if !s.Censored {
			seenGaps, seenAges = append(seenGaps, s.Recorded), append(seenAges, s.Recorded)
		}
	}
	return ruler.Fit(seenAges, ageKnots), ruler.Fit(seenGaps, gapKnots)
}

// start returns weights that predict each type at its overall share. The first
// head looks mostly at the newest events, and the others ever further back.
func (n *network) start(shares model.Floats, seed uint64) []float32 {
	weights := n.Random(rand.New(rand.NewPCG(seed, 0)))
	for row, share := range shares {
		fill(n.outBias.Of(weights).Row(row, bins), math.Log(float64(share)))
	}
	for lag := maxHistory - 1; lag >= 0; lag-- {
		for h := range heads {
			slope := 2.0 / math.Pow(3, float64(h))
			fill(n.lagBias.Of(weights).At(int(lagKnot(lag)), h*n.pad).Data[:n.pad], 1.0-slope*math.Log1p(float64(lag)))
		}
	}
	return weights
}

func fill(dst []float32, x float64) {
	for i := range dst {
		dst[i] = float32(x)
	}
}
