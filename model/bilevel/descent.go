package bilevel

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// A run is judged this many times, on at most so many held-out samples.
	checkpoints, judgedSamples = 16, 4096
	// Weights are regularised on every few steps, by that many times as much.
	regulariseEvery = 4
	// tolerance is the held-out loss, in nats, within which later weights are preferred to earlier ones.
	tolerance = 0.002
	// The weights that are served are a moving average over about this many steps.
	averagedSteps = 100
	// Adam's mean squares remember about this many steps.
	lowerMemory = 1000
)

var errNotFinite = fmt.Errorf("%w: its weights are not finite", model.ErrDiverged)

// descent is the lower level: it fits weights under whatever masks it is given.
type descent struct {
	schedule
	layout *fused.Layout
	random *rand.Rand
	engine *engine
	hidden Hidden

	lower     *deck
	optimiser *adam
	gradient  gradient
	// weights are those being trained, and average their moving average.
	weights, average []float32

	heldOut []*model.Sample
	// best is the latest average whose held-out loss was near the least so far.
	best      []float32
	leastLoss float64
	// overfitted reports whether the last judgement was worse than that.
	overfitted bool
}

func newDescent(job model.Job, problem Problem, s schedule) (*descent, error) {
	random := rand.New(rand.NewPCG(job.Seed, 1))
	e, err := newEngine(problem, job.Workers)
	if err != nil {
		return nil, err
	}
	return &descent{
		schedule: s, layout: problem.Layout, random: random, engine: e,
		lower: newDeck(job.Lower, random), optimiser: newAdam(e.size, lowerMemory), gradient: e.newGradient(false),
		weights: problem.Weights, average: kernel.Alloc(e.size), best: kernel.Alloc(e.size), leastLoss: math.Inf(1),
	}, nil
}

func (d *descent) deal(theta []float32, fixed bool) *draw {
	return &draw{samples: d.lower.deal(d.batch), theta: theta, fixed: fixed, seed: d.random.Uint64(), dropout: true, hidden: d.hidden}
}

func (d *descent) step(step int, batch *draw) error {
	if err := d.engine.differentiate(&d.gradient, d.weights, batch); err != nil {
		return err
	}
	if math.IsNaN(d.gradient.loss) || math.IsInf(d.gradient.loss, 0) {
		return fmt.Errorf("%w: the loss is not finite at step %d", model.ErrDiverged, step+1)
	}
	rate := d.rate(step)
	d.optimiser.step(d.weights, d.gradient.weights, rate)
	if step%regulariseEvery == 0 {
		d.layout.Regularise(d.weights, float32(regulariseEvery*rate*d.decay), float32(regulariseEvery*rate))
	}
	pull := 1 / min(averagedSteps, 1+float32(step)/4)
	kernel.Scale(d.average, 1-pull)
	kernel.AddScaled(d.average, pull, d.weights)
	return nil
}

// judge scores the average on held-out data under a mask, and keeps it if it is best.
func (d *descent) judge(mask []float32) {
	loss := d.engine.loss(d.average, &draw{samples: d.heldOut[:min(len(d.heldOut), judgedSamples)], theta: mask, fixed: true, hidden: d.hidden})
	if d.overfitted = loss > d.leastLoss+tolerance; !d.overfitted {
		d.leastLoss = min(d.leastLoss, loss)
		copy(d.best, d.average)
	}
}
