package bilevel

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/theta"
)

const maxBatch = 256

var (
	epochs      = 10.0
	minSteps    = 1500
	batchSize   = 256
	peakRate    = 5e-3
	decay       = 0.05
	searchFrom  = 0.15
	searchUntil = 0.75
	upperEvery  = 3
	unrollEvery = 8
	damping     = 0.1
	averaging   = 0.01
)

// Fit returns the weights and the mask to serve.
func Fit(ctx context.Context, job model.Job, problem Problem, options Options) (model.Floats, *theta.Mask, error) {
	if err := options.Validate(); err != nil {
		return nil, nil, err
	}
	r := rand.New(rand.NewPCG(job.Seed, 1))
	e, err := newEngine(problem, job.Workers)
	if err != nil {
		return nil, nil, err
	}
	s, err := newSearch(problem, options, r)
	if err != nil {
		return nil, nil, err
	}
	weights := problem.Weights
	if warm := problem.Warm; warm != nil {
		oldRows := make([]int, problem.Vocabulary.Rows())
		for row := range oldRows {
			if oldRows[row] = warm.Vocabulary.Row(problem.Vocabulary.Name(row)); oldRows[row] == warm.Vocabulary.Other() && row != problem.Vocabulary.Other() {
				oldRows[row] = -1
			}
		}
		problem.Layout.Carry(weights, warm.Layout, warm.Weights, oldRows, warm.Vocabulary.Rows())
		s.generator.Resume(warm.Mask, oldRows)
	}
	lower, upper := newDeck(job.Lower, r), newDeck(job.Upper, r)
	steps := max(minSteps, int(epochs*float64(len(job.Lower.Samples))/float64(batchSize)))
	optimiser, g, hyper := newAdam(e.size), e.newGradient(false), newHypergradient(e)
	average := kernel.Alloc(e.size)
	s.refresh(problem.Embeddings.Of(weights), 1)
	fixed := s.widest()
	var mask *theta.Mask
	var trail []lowerStep
	held := upper.deal(min(len(job.Upper.Samples), 1<<13))
	period := upperEvery * max(unrollEvery, options.unroll())
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		done := float64(step) / float64(steps)
		searching := done >= searchFrom && done < searchUntil && !options.FullGraph
		if done >= searchUntil && mask == nil {
			mask = s.generator.Mask(s.mean)
			fixed = mask.Served()
		}
		d := draw{samples: lower.deal(batchSize), theta: fixed, fixed: true, seed: r.Uint64(), dropout: true}
		if searching {
			d.theta, d.fixed = s.theta, false
		}
		if err := e.differentiate(&g, weights, &d); err != nil {
			return nil, nil, err
		}
		if math.IsNaN(g.loss) {
			return nil, nil, model.ErrDiverged
		}
		rate := peakRate * min(0.04+done/0.1, (1+math.Cos(math.Pi*max(0, done-0.1)/0.9))/2)
		record := searching && period-1-step%period < options.unroll()
		if record {
			d.theta = slices.Clone(d.theta)
			trail = append(trail, lowerStep{weights: slices.Clone(weights), sizes: make([]float32, e.size), draw: d})
		}
		for _, b := range problem.Layout.Blocks {
			if !b.Steady {
				kernel.AddScaled(b.Of(weights).Data, float32(-rate*decay), b.Of(weights).Data)
			}
		}
		optimiser.step(weights, g.weights, rate)
		if record {
			optimiser.stepSizes(trail[len(trail)-1].sizes, rate*damping, 1e-3)
		}
		if searching && (step+1)%upperEvery == 0 {
			up := draw{samples: upper.deal(batchSize), theta: s.theta, seed: r.Uint64()}
			var use []lowerStep
			if (step+1)%period == 0 {
				use, trail = trail, nil
			}
			q, err := hyper.of(weights, &up, use)
			if err != nil {
				return nil, nil, err
			}
			s.step(q, 1)
			s.refresh(problem.Embeddings.Of(weights), float32(min(1, 5.0*float64(upperEvery)/(float64(steps)*(searchUntil-searchFrom)))))
		}
		pull := float32(max(averaging, 1/float64(step+1)))
		kernel.AddScaled(average, -pull, average)
		kernel.AddScaled(average, pull, weights)
		job.Report(done)
	}
	e.measure(mask, average, held, problem.Vocabulary.Map(job.Upper.Types).Rows())
	return average, mask, nil
}

// deck deals samples in a random order, shuffling whenever it runs out.
type deck struct {
	samples []*model.Sample
	next    int
	random  *rand.Rand
}

func newDeck(data *model.Data, r *rand.Rand) *deck {
	d := &deck{samples: make([]*model.Sample, len(data.Samples)), next: len(data.Samples), random: r}
	for i := range data.Samples {
		d.samples[i] = &data.Samples[i]
	}
	return d
}

func (d *deck) deal(count int) []*model.Sample {
	hand := make([]*model.Sample, count)
	for i := range hand {
		if d.next == len(d.samples) {
			d.random.Shuffle(len(d.samples), func(a, b int) { d.samples[a], d.samples[b] = d.samples[b], d.samples[a] })
			d.next = 0
		}
		hand[i] = d.samples[d.next]
		d.next++
	}
	return hand
}
