package bilevel

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/theta"
)

const (
	// A run is judged this many times, on at most so many held-out samples.
	checkpoints, judgedSamples = 16, 4096
	// measuredSamples bounds the held-out samples that lift and gain come from.
	measuredSamples = 8192
	// Weights are regularised on every few steps, by that many times as much.
	regulariseEvery = 4
	// Adam's step sizes are damped, and bounded by a floor under their divisors,
	// before the hypergradient takes them for those of plain descent.
	damping, sizeFloor = 0.1, 1e-3
	// tolerance is the held-out loss, in nats, within which later weights are preferred to earlier ones.
	tolerance = 0.002
	// The weights that are served are a moving average over about this many steps.
	averagedSteps = 100
	// Adam's mean squares remember about this many steps.
	lowerMemory, upperMemory = 1000, 30
)

// Fit returns the weights and the mask to serve.
func Fit(ctx context.Context, job model.Job, problem Problem, options Options) (model.Floats, *theta.Mask, error) {
	if err := options.Validate(); err != nil {
		return nil, nil, err
	}
	r, err := newRun(job, problem, options)
	if err != nil {
		return nil, nil, err
	}
	for step := range r.steps {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if err := r.advance(step); err != nil {
			return nil, nil, err
		}
		job.Report(0.95 * float64(step) / float64(r.steps))
	}
	mask := r.search.mask()
	r.engine.measure(mask, r.best, r.heldOut, problem.Vocabulary.Map(job.Upper.Types).Rows())
	if !fused.Sane(r.best) || !mask.Theta.Finite() || !mask.Lift.Finite() || !mask.Gain.Finite() {
		return nil, nil, fmt.Errorf("%w: its weights are not finite", model.ErrDiverged)
	}
	job.Report(1)
	return r.best, mask, nil
}

// run is the state of one training run.
type run struct {
	schedule
	problem Problem
	unroll  int
	random  *rand.Rand
	engine  *engine

	lower     *deck
	optimiser *adam
	gradient  gradient
	// weights are those being trained, and average their moving average.
	weights, average []float32
	// served is the mask once it is fixed. Until then, masks are drawn from θ.
	served []float32

	upper  *deck
	search *search
	hyper  *hypergradient
	trail  []lowerStep

	heldOut []*model.Sample
	// best is the latest average whose held-out loss was near the least so far.
	best      []float32
	leastLoss float64
	// overfitted reports whether the last judgement was worse than that.
	overfitted bool
}

func newRun(job model.Job, problem Problem, options Options) (*run, error) {
	random := rand.New(rand.NewPCG(job.Seed, 1))
	e, err := newEngine(problem, job.Workers)
	if err != nil {
		return nil, err
	}
	r := &run{
		schedule: newSchedule(len(job.Lower.Samples), e.rows), problem: problem, unroll: cmp.Or(options.Unroll, DefaultUnroll), random: random, engine: e,
		lower: newDeck(job.Lower, random), optimiser: newAdam(e.size, lowerMemory), gradient: e.newGradient(false),
		weights: problem.Weights, average: kernel.Alloc(e.size), best: kernel.Alloc(e.size), leastLoss: math.Inf(1),
		upper: newDeck(job.Upper, random), search: newSearch(job, problem, options, random), hyper: newHypergradient(e),
	}
	if warm := problem.Warm; warm != nil {
		oldRows := problem.Vocabulary.Within(warm.Vocabulary)
		problem.Layout.Carry(r.weights, warm.Layout, warm.Weights, oldRows, warm.Vocabulary.Rows())
		r.search.generator.Resume(warm.Mask, oldRows)
	}
	r.search.refresh(problem.Embeddings.Of(r.weights), 1)
	r.heldOut = r.upper.deal(min(len(job.Upper.Samples), measuredSamples))
	if options.FullGraph {
		r.served = r.search.mask().Served()
	}
	return r, nil
}

func (r *run) searching(step int) bool { return r.served == nil && step >= r.searchFrom }

// advance takes one lower step, and whatever else falls due with it.
func (r *run) advance(step int) error {
	if step == r.searchUntil {
		r.settle()
	}
	if err := r.stepLower(step); err != nil {
		return err
	}
	if r.searching(step) && (step+1)%upperEvery == 0 {
		if err := r.stepUpper(step); err != nil {
			return err
		}
	}
	if (r.steps-1-step)%(r.steps/checkpoints) == 0 {
		r.judge()
	}
	return nil
}

// untilUnroll returns the number of lower steps that follow this one before the next unrolled upper step.
func (r *run) untilUnroll(step int) int {
	period := upperEvery * max(unrollEvery, r.unroll)
	return period - 1 - step%period
}

func (r *run) stepLower(step int) error {
	d := draw{samples: r.lower.deal(r.batch), theta: r.served, fixed: true, seed: r.random.Uint64(), dropout: true}
	if r.served == nil {
		d.theta, d.fixed = r.search.theta, false
	}
	if err := r.engine.differentiate(&r.gradient, r.weights, &d); err != nil {
		return err
	}
	if math.IsNaN(r.gradient.loss) || math.IsInf(r.gradient.loss, 0) {
		return fmt.Errorf("%w: the loss is not finite at step %d", model.ErrDiverged, step+1)
	}
	rate, recorded := r.rate(step), r.searching(step) && r.untilUnroll(step) < r.unroll
	if recorded {
		d.theta = slices.Clone(d.theta)
		r.trail = append(r.trail, lowerStep{weights: slices.Clone(r.weights), sizes: make([]float32, len(r.weights)), draw: d})
	}
	r.optimiser.step(r.weights, r.gradient.weights, rate)
	if recorded {
		r.optimiser.stepSizes(r.trail[len(r.trail)-1].sizes, damping*rate, sizeFloor)
	}
	if step%regulariseEvery == 0 {
		r.problem.Layout.Regularise(r.weights, float32(regulariseEvery*rate*r.decay), float32(regulariseEvery*rate))
	}
	pull := 1 / min(averagedSteps, 1+float32(step)/4)
	kernel.Scale(r.average, 1-pull)
	kernel.AddScaled(r.average, pull, r.weights)
	return nil
}

func (r *run) stepUpper(step int) error {
	var trail []lowerStep
	if r.untilUnroll(step) == 0 {
		trail, r.trail = r.trail, nil
	}
	d := draw{samples: r.upper.deal(r.batch), theta: r.search.theta, seed: r.random.Uint64()}
	dMask, err := r.hyper.of(r.weights, &d, trail)
	if err != nil {
		return err
	}
	length := float64(r.searchUntil - r.searchFrom)
	r.search.step(dMask, r.problem.Embeddings.Of(r.weights), float64(step-r.searchFrom)/length, upperEvery/length)
	return nil
}

// judge scores the average on held-out data, under the mask that would be served now, and keeps it if it is best.
func (r *run) judge() {
	loss := r.engine.loss(r.average, &draw{samples: r.heldOut[:min(len(r.heldOut), judgedSamples)], theta: r.search.mask().Served(), fixed: true})
	if r.overfitted = loss > r.leastLoss+tolerance; !r.overfitted {
		r.leastLoss = min(r.leastLoss, loss)
		copy(r.best, r.average)
	}
}

// settle ends the search. If the weights have overfitted meanwhile, it goes back to the best so far.
func (r *run) settle() {
	r.served = r.search.mask().Served()
	if r.overfitted {
		copy(r.weights, r.best)
		copy(r.average, r.best)
	}
	r.leastLoss = math.Inf(1)
	r.judge()
}
